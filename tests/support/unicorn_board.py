"""Run an Image under Unicorn, for the uncached flash that QEMU's board lacks."""

import unicorn

_EXIT, _OUTPUT = 0xF000_0000, 0xF100_0000


def run_unicorn(image, seconds=60):
    """The exit status and the output. Only the load addresses are filled, as by a loader."""
    cpu = unicorn.Uc(unicorn.UC_ARCH_TRICORE, unicorn.UC_MODE_LITTLE_ENDIAN)
    for name in ("cached", "flash", "scratchpad", "local", "external"):
        memory = image.machine.memories[name]
        cpu.mem_map(memory.start, memory.size)
    for section in image.sections:
        if section.data:
            cpu.mem_write(section.load_address, section.data)
    status, output = [], bytearray()

    def leave(cpu, offset, size, value, _):
        status.append(value & 0xFF)
        cpu.emu_stop()

    cpu.mmio_map(_EXIT, 0x4000, None, None, leave, None)
    cpu.mmio_map(_OUTPUT, 0x4000, None, None, lambda _, byte, *__: output.append(byte), None)
    cpu.emu_start(image.start, 0, timeout=seconds * unicorn.UC_SECOND_SCALE)
    assert status, "the program did not exit"
    return status[0], bytes(output)
