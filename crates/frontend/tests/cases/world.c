#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern const int16_t limits[4];
extern int table[];
int verbosity;
static int is_ready;

int sensor_read(unsigned zone, int16_t *value);
int bus_receive(uint8_t *bytes, size_t size);
const char *setting(const char *name);
_Noreturn void panic(const char *format, ...);

void module_init(void) { is_ready = 1; }
int measure(unsigned zone)
{
    int16_t value;
    if (!is_ready || zone > 3 || sensor_read(zone, &value) != 0)
        panic("zone %u", zone);
    return value > limits[zone] + table[zone] + verbosity;
}
int poll_bus(void)
{
    uint8_t frame[8];
    return bus_receive(frame, sizeof frame) > 0 && setting("mode") != NULL;
}
int first_byte(const char *path)
{
    FILE *file = fopen(path, "r");
    if (file == NULL)
        return errno;
    int byte = fgetc(file);
    fclose(file);
    return byte;
}
int ask(void)
{
    char letter;
    return getchar() == 'y' || read(0, &letter, 1) == 1 || rand() == 4;
}
int is_busy(void) { return *(volatile uint32_t *)0x40001000 & 1; }
