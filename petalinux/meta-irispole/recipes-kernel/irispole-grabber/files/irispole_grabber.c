// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's half of the frame grabber's driver; app/irispole/hardware/devices.py is the other.
 *
 * It owns what a process cannot: contiguous memory for the frames, the cache and the interrupt. And
 * it outlives the process, so it stops the fabric and the strobe however that ends.
 *
 * /dev/irispole-grabber admits one owner at a time, who may:
 *   mmap    the frames, from 0, and the registers, from REGISTERS_OFFSET. Both are read-only.
 *   pwrite  one word to the register at that offset.
 *   poll    for a queued frame.
 *   ioctl   for where the frames are, and to drop a range of them from the cache.
 */
#include <linux/dma-mapping.h>
#include <linux/interrupt.h>
#include <linux/iopoll.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/poll.h>
#include <linux/property.h>
#include <linux/semaphore.h>
#include <linux/uaccess.h>

#include "registers.h"

#define NAME "irispole-grabber"
#define REGISTERS_OFFSET BIT_ULL(32)
#define PIXELS_PER_THUMBNAIL_PIXEL 256
#define IDLE_POLL_US 100
#define IDLE_TIMEOUT_US 100000

struct byte_range {
	__u64 start;
	__u64 size;
};

#define GET_BUFFER _IOR('I', 0xE0, struct byte_range) /* as the fabric addresses it */
#define INVALIDATE _IOW('I', 0xE1, struct byte_range) /* from the start of the buffer */

struct grabber {
	struct miscdevice file;
	struct device *dev;
	struct semaphore owner;

	void __iomem *registers;
	struct resource *register_span;

	struct page *buffer;
	dma_addr_t buffer_address;
	size_t buffer_bytes;
	u32 slots;

	int irq;
	atomic_t irq_masked;
	wait_queue_head_t frame_queued;
};

static struct grabber *grabber_of(struct file *file)
{
	return container_of(file->private_data, struct grabber, file);
}

/* Darkens the LED, resets the sensor and takes back every slot. Fails if a write is still under way. */
static int grabber_stop(struct grabber *grabber)
{
	u32 status;
	int error;

	writel(0, grabber->registers + REG_CONTROL);
	error = readl_poll_timeout(grabber->registers + REG_STATUS, status, status & STATUS_IDLE,
				   IDLE_POLL_US, IDLE_TIMEOUT_US);
	if (error)
		dev_err(grabber->dev, "writes to memory do not finish\n");
	return error;
}

static int grabber_open(struct inode *inode, struct file *file)
{
	return down_trylock(&grabber_of(file)->owner) ? -EBUSY : 0;
}

/* Runs once the last descriptor and mapping have gone, as they do when the owner is killed. */
static int grabber_release(struct inode *inode, struct file *file)
{
	struct grabber *grabber = grabber_of(file);

	grabber_stop(grabber);
	up(&grabber->owner);
	return 0;
}

/* The fabric can reach all memory, and the owner is unprivileged: it may aim only at our buffer. */
static bool grabber_allows(struct grabber *grabber, loff_t offset, u32 value)
{
	switch (offset) {
	case REG_RING_ADDRESS:
		return value == grabber->buffer_address;
	case REG_RING_GIVE:
		/* A reset of the fabric clears the address. */
		return value < BIT(grabber->slots) &&
		       readl(grabber->registers + REG_RING_ADDRESS) == grabber->buffer_address;
	default:
		return true;
	}
}

static ssize_t grabber_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	struct grabber *grabber = grabber_of(file);
	u32 value;

	/* The fabric decodes only the low bits, so a larger offset would pass for another register. */
	if (size != sizeof(value) || *offset > LAST_REGISTER || !IS_ALIGNED(*offset, sizeof(value)))
		return -EINVAL;
	if (copy_from_user(&value, from, size))
		return -EFAULT;
	if (!grabber_allows(grabber, *offset, value))
		return -EPERM;
	writel(value, grabber->registers + *offset);
	return size;
}

/* The interrupt is a level that lasts until the frame is taken, so it stays masked until the next wait. */
static irqreturn_t grabber_interrupt(int irq, void *data)
{
	struct grabber *grabber = data;

	disable_irq_nosync(irq);
	atomic_set(&grabber->irq_masked, 1);
	wake_up_interruptible(&grabber->frame_queued);
	return IRQ_HANDLED;
}

static __poll_t grabber_poll(struct file *file, poll_table *wait)
{
	struct grabber *grabber = grabber_of(file);

	poll_wait(file, &grabber->frame_queued, wait);
	if (readl(grabber->registers + REG_STATUS) & STATUS_FRAME_READY)
		return EPOLLIN | EPOLLRDNORM;
	if (atomic_xchg(&grabber->irq_masked, 0))
		enable_irq(grabber->irq);
	return 0;
}

static long grabber_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct grabber *grabber = grabber_of(file);
	struct byte_range range = { grabber->buffer_address, grabber->buffer_bytes };
	void __user *user_range = (void __user *)argument;

	switch (command) {
	case GET_BUFFER:
		return copy_to_user(user_range, &range, sizeof(range)) ? -EFAULT : 0;
	case INVALIDATE:
		if (copy_from_user(&range, user_range, sizeof(range)))
			return -EFAULT;
		if (!range.size || range.size > grabber->buffer_bytes ||
		    range.start > grabber->buffer_bytes - range.size)
			return -EINVAL;
		dma_sync_single_range_for_cpu(grabber->dev, grabber->buffer_address, range.start, range.size,
					      DMA_FROM_DEVICE);
		return 0;
	default:
		return -ENOTTY;
	}
}

static int grabber_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct grabber *grabber = grabber_of(file);

	/* A dirty cache line could land on a new frame, and a store to a register would go unchecked. */
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	vma->vm_flags &= ~VM_MAYWRITE;

	if (vma->vm_pgoff != REGISTERS_OFFSET >> PAGE_SHIFT)
		return dma_mmap_pages(grabber->dev, vma, grabber->buffer_bytes, grabber->buffer);
	vma->vm_pgoff = 0;
	vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	return vm_iomap_memory(vma, grabber->register_span->start, resource_size(grabber->register_span));
}

static const struct file_operations grabber_operations = {
	.owner = THIS_MODULE,
	.open = grabber_open,
	.release = grabber_release,
	.write = grabber_write,
	.poll = grabber_poll,
	.unlocked_ioctl = grabber_ioctl,
	.mmap = grabber_mmap,
};

static void grabber_free_buffer(void *data)
{
	struct grabber *grabber = data;

	/* Memory that the fabric may yet write must never go to anyone else. */
	if (grabber_stop(grabber) == 0)
		dma_free_pages(grabber->dev, grabber->buffer_bytes, grabber->buffer, grabber->buffer_address,
			       DMA_FROM_DEVICE);
}

static int grabber_allocate_buffer(struct grabber *grabber)
{
	struct device *dev = grabber->dev;
	size_t pixels = readl(grabber->registers + REG_WIDTH_PX) * readl(grabber->registers + REG_HEIGHT_PX);
	int error;

	if (device_property_read_u32(dev, "irispole,slots", &grabber->slots) || !grabber->slots ||
	    grabber->slots > RING_SLOTS)
		return dev_err_probe(dev, -EINVAL, "irispole,slots must be from 1 to %u\n", RING_SLOTS);
	grabber->buffer_bytes = grabber->slots * (pixels + pixels / PIXELS_PER_THUMBNAIL_PIXEL);

	error = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(32));
	if (error)
		return error;
	grabber->buffer = dma_alloc_pages(dev, grabber->buffer_bytes, &grabber->buffer_address,
					  DMA_FROM_DEVICE, GFP_KERNEL);
	if (!grabber->buffer)
		return dev_err_probe(dev, -ENOMEM, "no %zu bytes of contiguous memory: raise cma=\n",
				     grabber->buffer_bytes);
	/* The allocator cleared it through the cache. Nothing writes it from now on, so once is enough. */
	dma_sync_single_for_device(dev, grabber->buffer_address, grabber->buffer_bytes, DMA_FROM_DEVICE);
	return devm_add_action_or_reset(dev, grabber_free_buffer, grabber);
}

static int grabber_probe(struct platform_device *platform)
{
	struct device *dev = &platform->dev;
	struct grabber *grabber = devm_kzalloc(dev, sizeof(*grabber), GFP_KERNEL);
	int error;

	if (!grabber)
		return -ENOMEM;
	platform_set_drvdata(platform, grabber);
	grabber->dev = dev;
	sema_init(&grabber->owner, 1);
	init_waitqueue_head(&grabber->frame_queued);

	grabber->registers = devm_platform_get_and_ioremap_resource(platform, 0, &grabber->register_span);
	if (IS_ERR(grabber->registers))
		return PTR_ERR(grabber->registers);
	if (readl(grabber->registers + REG_MAGIC) != MAGIC || readl(grabber->registers + REG_VERSION) != VERSION)
		return dev_err_probe(dev, -ENODEV, "the fabric holds no grabber of version %u\n", VERSION);

	error = grabber_allocate_buffer(grabber);
	if (error)
		return error;

	grabber->irq = platform_get_irq(platform, 0);
	if (grabber->irq < 0)
		return grabber->irq;
	error = devm_request_irq(dev, grabber->irq, grabber_interrupt, 0, NAME, grabber);
	if (error)
		return error;

	grabber->file.minor = MISC_DYNAMIC_MINOR;
	grabber->file.name = NAME;
	grabber->file.fops = &grabber_operations;
	grabber->file.parent = dev;
	return misc_register(&grabber->file);
}

static int grabber_remove(struct platform_device *platform)
{
	struct grabber *grabber = platform_get_drvdata(platform);

	misc_deregister(&grabber->file);
	down(&grabber->owner); /* its mappings must go before the memory does */
	return 0;
}

static void grabber_shutdown(struct platform_device *platform)
{
	grabber_stop(platform_get_drvdata(platform));
}

static const struct of_device_id grabber_matches[] = {
	{ .compatible = "irispole,grabber" },
	{}
};
MODULE_DEVICE_TABLE(of, grabber_matches);

static struct platform_driver grabber_driver = {
	.driver = { .name = NAME, .of_match_table = grabber_matches },
	.probe = grabber_probe,
	.remove = grabber_remove,
	.shutdown = grabber_shutdown,
};
module_platform_driver(grabber_driver);

MODULE_DESCRIPTION("irispole's frame grabber");
MODULE_LICENSE("GPL");
