/* A controller whose Modbus side is libmodbus: JOURNAL BASE CLOCK [SERIAL_PORT]
 *
 * It scans the reference Structured Text program, and a plain-bits program, around one make-believe robot.
 * Like OpenPLC, it retains nothing.
 * Without a serial port it serves TCP on loopback. It prints its port when ready, and ends with its input.
 * Letters on its input: h, episodes hang; p, a stop for one scan; g, the guard opens; c, it closes.
 */
#include <modbus/modbus.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

typedef struct { bool Q; long since, ET; } TON;

static void ton(TON *timer, bool in, long preset) {
    if (!in || !timer->since) timer->since = now();
    timer->ET = now() - timer->since < preset ? now() - timer->since : preset;
    timer->Q = in && timer->ET == preset;
}

static uint16_t *MW;
#include "handshake.inc"

static modbus_mapping_t *map;
static FILE *journal;
static bool hangs, blip, guard_open;

static void robot(bool episode, bool reset, int program) {
    static long began;
    bool wanted = episode || reset;
    if (wanted && !robot_moving && !robot_done) {
        fprintf(journal, "%s %d\n", episode ? "episode" : "reset", program);
        robot_moving = true, began = now();
    } else if (robot_moving && !wanted) {
        fprintf(journal, "halted %d\n", program);
        robot_moving = false;
    } else if (robot_moving && !(hangs && episode) && now() - began > 40) {
        robot_moving = false, robot_done = true, robot_success = program == 2;
    }
    robot_done &= wanted;
}

static void scan(void) {
    static bool starting, resetting, triggered;
    uint8_t *coil = map->tab_bits, *discrete = map->tab_input_bits;
    uint16_t *input = map->tab_input_registers, program = map->tab_registers[40];

    robot_ready = emergency_clear = true, protective_clear = !blip, blip = false;
    cell_handshake();
    map->tab_registers[265] = guard_open; /* As on a Universal Robots arm, whose program cannot count it. */

    if ((coil[0] || coil[2]) && !triggered) starting = coil[0], resetting = coil[2], discrete[1] = 0;
    triggered = coil[0] || coil[2];
    if ((starting || resetting) && (robot_done || coil[1] || cell.stopped))
        starting = resetting = false, discrete[1] = 1, discrete[3] = robot_success;
    robot(run_episode || starting, run_reset || resetting, starting ? program : program_number);
    discrete[0] = starting || resetting || triggered, discrete[5] = cell.stopped;
    input[0] = 0xCCB1, input[1] = program, input[3] = cell.protective_stops;
}

int main(int count, char **arguments) {
    bool serial = count > 4;
    modbus_t *link = serial ? modbus_new_rtu(arguments[4], 19200, 'N', 8, 1) : modbus_new_tcp("127.0.0.1", 0);
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;
    int listener = -1;
    fd_set watched;

    map = modbus_mapping_new(16, 16, 2048, 16);
    journal = fopen(arguments[1], "a"), setlinebuf(journal);
    MW = map->tab_registers + atoi(arguments[2]), clock_seconds = atoi(arguments[3]);
    FD_ZERO(&watched);
    FD_SET(0, &watched);
    if (serial) {
        if (modbus_set_slave(link, 1) || modbus_connect(link)) return 1;
        FD_SET(modbus_get_socket(link), &watched);
    } else {
        if ((listener = modbus_tcp_listen(link, 8)) < 0) return 1;
        getsockname(listener, (struct sockaddr *)&address, &size);
        FD_SET(listener, &watched);
    }
    printf("%d\n", ntohs(address.sin_port)), fflush(stdout);

    for (;;) {
        fd_set ready = watched;
        uint8_t request[MODBUS_MAX_ADU_LENGTH];
        char letter;

        scan();
        if (select(64, &ready, NULL, NULL, &(struct timeval){0, 5000}) < 0) return 1;
        if (FD_ISSET(0, &ready)) {
            if (read(0, &letter, 1) < 1) return 0;
            hangs |= letter == 'h', blip = letter == 'p';
            if (letter == 'g' || letter == 'c') guard_open = letter == 'g';
            continue;
        }
        for (int peer = 1; peer < 64; peer++) {
            if (!FD_ISSET(peer, &ready)) continue;
            if (peer == listener) {
                int accepted = modbus_tcp_accept(link, &listener);
                if (accepted >= 0) FD_SET(accepted, &watched);
                continue;
            }
            modbus_set_socket(link, peer);
            int length = modbus_receive(link, request);
            if (length > 0) {
                modbus_reply(link, request, length, map);
            } else if (length < 0 && !serial) {
                close(peer);
                FD_CLR(peer, &watched);
            }
        }
    }
}
