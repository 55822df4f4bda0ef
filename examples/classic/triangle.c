/* The triangle classifier, with sides of 10 bits. One random test in two million is equilateral. */

struct sides {
    signed int a : 10, b : 10, c : 10;
};

enum triangle { NOT_A_TRIANGLE, SCALENE, ISOSCELES, EQUILATERAL };

enum triangle classify(struct sides sides)
{
    int a = sides.a, b = sides.b, c = sides.c;

    if (a <= 0 || b <= 0 || c <= 0)
        return NOT_A_TRIANGLE;
    if (a + b <= c || a + c <= b || b + c <= a)
        return NOT_A_TRIANGLE;
    if (a == b) {
        if (b == c)
            return EQUILATERAL;
        return ISOSCELES;
    }
    if (a == c || b == c)
        return ISOSCELES;
    return SCALENE;
}
