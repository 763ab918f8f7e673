# What module.bbclass calls. KERNEL_SRC is the kernel to build against.
modules modules_install clean:
	$(MAKE) -C $(KERNEL_SRC) M=$(CURDIR) $@
