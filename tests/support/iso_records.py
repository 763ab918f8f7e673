"""ISO/IEC 19794-6:2011 records as another vendor might pack them."""

import cv2

RIGHT, LEFT = 1, 2
RAW, JPEG_2000, PNG = 2, 10, 14


def number(value, size):
    return value.to_bytes(size, "big")


def representation(pixels, side=LEFT, content=None, format_code=PNG, depth=8, properties=0, quality_blocks=0):
    content = cv2.imencode(".png", pixels)[1].tobytes() if content is None else content
    body = number(2024, 2) + bytes([1, 2, 3, 4, 5, 0, 6]) + bytes([1, 0, 0, 0, 0])
    body += bytes([quality_blocks]) + bytes([80, 0, 64, 0, 15]) * quality_blocks
    body += number(1, 2) + bytes([side, 1, format_code, properties])
    body += number(pixels.shape[1], 2) + number(pixels.shape[0], 2) + bytes([depth])
    body += bytes(2) + b"\xff" * 4 + bytes(12) + number(len(content), 4) + content
    return number(4 + len(body), 4) + body


def record(*representations):
    body = b"".join(representations)
    return (
        b"IIR\x00020\x00" + number(16 + len(body), 4) + number(len(representations), 2) + bytes([0, 2]) + body
    )
