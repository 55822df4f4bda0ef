#!/bin/sh
# A stand-in for a simulator, with a fault in one corner of its tables.
# Usage: brake.sh SPEED LOAD ROAD
awk -v speed="$1" -v load="$2" -v road="$3" 'BEGIN {
    grip = road == "dry" ? 0.8 : road == "wet" ? 0.5 : 0.1
    if (road == "wet" && speed > 41.5 && speed < 47 && load >= 1250 && load <= 1600) grip -= 0.6
    distance = speed * speed / (2 * 9.81 * grip)
    printf "stopping distance: %.1f m\n", distance
    exit distance < 0
}'
