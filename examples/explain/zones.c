/* A heating controller with two defects, and a tariff with a step in it. */
#include <string.h>

enum { ZONES = 4 };

static const int targets[ZONES] = {180, 200, 210, 160};

int needs_heat(unsigned zone, int measured)
{
    if (zone > ZONES)
        return 0;
    if (measured < -400)
        return 0;
    if (measured > 900)
        return 0;

    int slack = zone == 0 ? 10 : 5;

    return measured < targets[zone] - slack;
}

/* Reads "NAME:DIGIT", and gives the name's share of the zone. */
int parse_zone(const char *line)
{
    const char *colon = strchr(line, ':');

    if (colon == NULL || colon[1] < '0' || colon[1] > '9')
        return -1;
    return (int)(colon - line) / (colon[1] - '0');
}

double heating_cost(double kilowatt_hours)
{
    if (kilowatt_hours > 2500.0)
        return kilowatt_hours * 0.32;
    return kilowatt_hours * 0.25;
}
