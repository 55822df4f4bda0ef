/* A request for resources is granted only if every process could still run to its end afterwards. */

#include <stdbool.h>

enum { PROCESSES = 3, RESOURCES = 3 };

struct bank {
    unsigned char available[RESOURCES];
    unsigned char held[PROCESSES][RESOURCES];
    unsigned char needed[PROCESSES][RESOURCES];
};

enum answer { NO_SUCH_PROCESS, ABOVE_CLAIM, MUST_WAIT, UNSAFE, GRANTED, GRANTED_IN_FULL };

static bool can_finish(const unsigned char needed[RESOURCES], const int spare[RESOURCES])
{
    for (int r = 0; r < RESOURCES; r++)
        if (needed[r] > spare[r])
            return false;
    return true;
}

static bool is_safe(const struct bank *bank)
{
    int spare[RESOURCES], finished = 0;
    bool done[PROCESSES] = {false}, progress = true;

    for (int r = 0; r < RESOURCES; r++)
        spare[r] = bank->available[r];
    while (progress) {
        progress = false;
        for (int p = 0; p < PROCESSES; p++) {
            if (done[p] || !can_finish(bank->needed[p], spare))
                continue;
            for (int r = 0; r < RESOURCES; r++)
                spare[r] += bank->held[p][r];
            done[p] = progress = true;
            finished++;
        }
    }
    return finished == PROCESSES;
}

enum answer request(struct bank bank, int process, const unsigned char wanted[RESOURCES])
{
    int still_needed = 0;

    if (process < 0 || process >= PROCESSES)
        return NO_SUCH_PROCESS;
    for (int r = 0; r < RESOURCES; r++) {
        if (wanted[r] > bank.needed[process][r] || wanted[r] > 255 - bank.held[process][r])
            return ABOVE_CLAIM;
        if (wanted[r] > bank.available[r])
            return MUST_WAIT;
        bank.available[r] -= wanted[r];
        bank.held[process][r] += wanted[r];
        bank.needed[process][r] -= wanted[r];
        still_needed += bank.needed[process][r];
    }
    if (!is_safe(&bank))
        return UNSAFE;
    if (still_needed == 0)
        return GRANTED_IN_FULL;
    return GRANTED;
}
