/* uno FIRMWARE: run a sketch on an emulated Uno, and print what it sends to the serial port.
 *
 * Each line of standard input is a turn: the millivolts on A0 to A2, the milliseconds that the
 * turn lasts, and a character to send first. The character ! cuts the power instead. */

#include <simavr/avr_adc.h>
#include <simavr/avr_eeprom.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdio.h>

enum { HERTZ = 16000000, EEPROM_BYTES = 1024 };

static void print_byte(avr_irq_t *irq, uint32_t value, void *unused) { putchar((int)value); }

static avr_t *powered_up(elf_firmware_t *firmware)
{
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr_load_firmware(avr, firmware);
    avr->frequency = HERTZ;
    avr->vcc = avr->avcc = avr->aref = 5000;
    uint32_t flags = 0; /* simavr would echo the port, and sleep while it is polled. */
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
    avr_irq_t *output = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT);
    avr_irq_register_notify(output, print_byte, NULL);
    return avr;
}

int main(int argc, char **argv)
{
    static elf_firmware_t firmware;
    if (argc != 2 || elf_read_firmware(argv[1], &firmware)) return 1;
    avr_t *avr = powered_up(&firmware);
    unsigned millivolts, milliseconds;
    char sent;
    while (scanf("%u %u %c", &millivolts, &milliseconds, &sent) == 3) {
        if (sent == '!') {
            static uint8_t kept[EEPROM_BYTES];
            avr_eeprom_desc_t eeprom = {kept, 0, EEPROM_BYTES};
            avr_ioctl(avr, AVR_IOCTL_EEPROM_GET, &eeprom);
            avr = powered_up(&firmware);
            avr_ioctl(avr, AVR_IOCTL_EEPROM_SET, &eeprom);
        } else {
            avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), sent);
        }
        for (int pin = 0; pin < 3; pin++) {
            avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + pin), millivolts);
        }
        const avr_cycle_count_t end = avr->cycle + (avr_cycle_count_t)milliseconds * (HERTZ / 1000);
        while (avr->cycle < end) {
            if (avr_run(avr) == cpu_Crashed) return 1;
        }
    }
    return 0;
}
