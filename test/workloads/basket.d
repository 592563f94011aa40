// A method of a template, in D.
module shop.cart;
import core.volatile;

struct Basket(T) {
    pragma(inline, false) T total(int n) {
        uint sum;
        foreach (i; 0 .. n) volatileStore(&sum, volatileLoad(&sum) + 1);
        return sum;
    }
}

int main() {
    Basket!long basket;
    return basket.total(300_000_000) == 7;
}
