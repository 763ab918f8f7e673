# The pole has no screen, and its frames do not come through OpenCV. On this chip GTK and GStreamer would
# also bring Mali's library, whose first-boot script cannot run on a read-only root.
PACKAGECONFIG:remove = "gphoto2 gstreamer gtk libv4l samples v4l"
