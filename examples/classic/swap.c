/* Orders two numbers by swapping them without a temporary. Of the three paths, the one into the inner
 * branch is infeasible, since shorts cannot overflow an int. */

int gap(short first, short second)
{
    int x = first, y = second;

    if (x > y) {
        x = x + y;
        y = x - y;
        x = x - y;
        if (x - y > 0)
            return -1;
    }
    return y - x;
}
