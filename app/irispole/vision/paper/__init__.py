"""The published method's stages, kept faithful: they are the baseline that the default must beat."""

CROP_PX = 256
# The eye region's side, in iris radii. With it the histogram method reads the published mean radius of
# 22.71 px in 128 on IITD's validation eyes. Their true radius is then 25.4 px, since the method reads low.
REGION_RADII = 5.03
_EYE_BOX_RADII = 5
REGION_PER_EYE_WIDTH = REGION_RADII / _EYE_BOX_RADII
