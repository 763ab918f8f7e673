/* A QEMU plugin that makes one page of the guest's RAM act as a device's registers.
 *
 * After a kernel module stores a word there, it sends the offset down the socket whose number is in
 * $TRAP_SOCKET, and holds that core until fabric.py has passed the word to the RTL and answered. */
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REGISTERS 0x80000000u /* as in board/fabric.dtso */
#define PAGE_BYTES 4096u
#define MODULES 0xffff800000000000u /* where arm64 loads modules, unless it randomises that */
#define MODULES_BYTES (128u << 20)
#define IS_WORD_STORE(opcode) (((opcode) & 0xFFC00000u) == 0xB9000000u) /* STR Wt, as writel() emits */
#define ON_READ_OR_WRITE 3

/* Debian ships no header for this interface. */
struct block;
struct instruction;
struct place;
size_t qemu_plugin_tb_n_insns(const struct block *);
uint64_t qemu_plugin_tb_vaddr(const struct block *);
struct instruction *qemu_plugin_tb_get_insn(const struct block *, size_t);
const void *qemu_plugin_insn_data(const struct instruction *);
struct place *qemu_plugin_get_hwaddr(uint32_t, uint64_t);
uint64_t qemu_plugin_hwaddr_phys_addr(const struct place *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_mem_cb(struct instruction *, void (*)(unsigned, uint32_t, uint64_t, void *), int,
                                      int, void *);

int qemu_plugin_version = 1;
static int to_fabric;
static pthread_mutex_t bus = PTHREAD_MUTEX_INITIALIZER;

static void stored(unsigned core, uint32_t access, uint64_t address, void *unused) {
    uint64_t offset = qemu_plugin_hwaddr_phys_addr(qemu_plugin_get_hwaddr(access, address)) - REGISTERS;
    uint8_t message = offset;

    if (offset >= PAGE_BYTES) return;
    pthread_mutex_lock(&bus);
    if (write(to_fabric, &message, 1) != 1 || read(to_fabric, &message, 1) != 1) _exit(1);
    pthread_mutex_unlock(&bus);
}

static void translated(uint64_t id, struct block *block) {
    if (qemu_plugin_tb_vaddr(block) - MODULES >= MODULES_BYTES) return;
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
        struct instruction *instruction = qemu_plugin_tb_get_insn(block, i);
        uint32_t opcode;

        memcpy(&opcode, qemu_plugin_insn_data(instruction), sizeof opcode);
        if (IS_WORD_STORE(opcode)) qemu_plugin_register_vcpu_mem_cb(instruction, stored, 0, ON_READ_OR_WRITE, NULL);
    }
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    to_fabric = atoi(getenv("TRAP_SOCKET"));
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    return 0;
}
