/* An Arduino Uno in simavr, with its serial port on a descriptor: FIRMWARE JOURNAL DESCRIPTOR
 *
 * It notes each change of the feeder's pin, and ends with its input. Letters on its input: s, the sensor
 * sees a part; r, the board restarts; w, its clock stands still while it feeds, but for hearing a line.
 */
#include <avr_ioport.h>
#include <avr_uart.h>
#include <poll.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PORTD = 0x2B }; /* Its address in the data space. */

static int port;

static void transmit(avr_irq_t *irq, uint32_t value, void *unused) {
    char byte = value;
    if (write(port, &byte, 1) < 1) exit(1);
}

static int outputs(avr_t *avr, char name) {
    avr_ioport_state_t state;
    avr_ioctl(avr, AVR_IOCTL_IOPORT_GETSTATE(name), &state);
    return state.port & state.ddr;
}

int main(int count, char **arguments) {
    elf_firmware_t firmware = {0};
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    FILE *journal = fopen(arguments[2], "a");
    bool feeding = false, part = false, waits = false;
    char byte;

    setlinebuf(journal);
    port = atoi(arguments[3]);
    if (elf_read_firmware(arguments[1], &firmware)) return 1;
    firmware.frequency = 16000000;
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), transmit, NULL);

    /* Each round is about a millisecond. With nothing to do, it rests until it is spoken to. */
    for (int owed = 20;; owed--) {
        struct pollfd inputs[] = {{0, POLLIN}, {port, POLLIN}};
        uint32_t no_echo = 0;

        if (feeding && !waits) owed = 20;
        poll(inputs, 2, owed > 0 ? 0 : -1);
        if (inputs[0].revents) {
            if (read(0, &byte, 1) < 1) return 0;
            if (byte == 'r') avr_reset(avr);
            part |= byte == 's', waits |= byte == 'w', owed = 20;
        } else if (inputs[1].revents && avr->cycle > 80000 && read(port, &byte, 1) == 1) {
            avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), (uint8_t)byte);
            owed = 20;
        }
        avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo);
        avr_ioport_external_t sensor = {.name = 'D', .mask = 1 << 2, .value = !part << 2};
        avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &sensor);
        avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), 2), !part);
        /* The pin is looked at after every step, so that the journal is never behind a reply. */
        for (int step = 0; step < 10000; step++) {
            if (avr_run(avr) == cpu_Crashed) return 1;
            if (feeding != (avr->data[PORTD] >> 3 & 1)) {
                int scene = outputs(avr, 'D') >> 4 | (outputs(avr, 'B') & 15) << 4;
                feeding = !feeding;
                fprintf(journal, "%s %d\n", feeding ? "reset" : "halted", scene);
            }
        }
    }
}
