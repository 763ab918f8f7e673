"""The files of labelling tools. Each reader gives pictures with shapes, whatever the shapes are of.

No library fits: Datumaro needs an older OpenCV and reads nothing of Label Studio's, whose own SDK only
writes the formats that we must read. Both are the oracles in tests/tools instead.
"""
