int launch_scale(int factor);

int main(void) {
    return launch_scale(2);
}
