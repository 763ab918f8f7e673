"""Aravis's own fake GigE Vision camera: fake_camera.py LOST_SHARE [IMAGE...]

It loses that share of its packets. It shows its own ramp, or else the images round and round.
"""

import ctypes
import itertools
import socket
import sys
from ctypes import c_double, c_uint32, c_void_p

assert [name for _, name in socket.if_nameindex()] == ["lo"], "it must not answer on a real network"
aravis = ctypes.CDLL("libaravis-0.8.so.0")
for maker in ("arv_gv_fake_camera_new", "arv_gv_fake_camera_get_fake_camera", "arv_buffer_get_data"):
    getattr(aravis, maker).restype = c_void_p
camera = c_void_p(aravis.arv_gv_fake_camera_new(b"127.0.0.1", b"GV01"))
aravis.g_object_set(camera, b"gvsp-lost-ratio", c_double(float(sys.argv[1])), None)

if sys.argv[2:]:
    import cv2

    images = itertools.cycle([cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in sys.argv[2:]])

    @ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint32, c_uint32, c_uint32)
    def fill(buffer, *_):
        image, buffer = next(images), c_void_p(buffer)
        assert image.shape == (
            aravis.arv_buffer_get_image_height(buffer),
            aravis.arv_buffer_get_image_width(buffer),
        )
        ctypes.memmove(aravis.arv_buffer_get_data(buffer, None), image.ctypes, image.size)

    aravis.arv_fake_camera_set_fill_pattern(
        c_void_p(aravis.arv_gv_fake_camera_get_fake_camera(camera)), fill, None
    )

print("ready", flush=True)
sys.stdin.read()
