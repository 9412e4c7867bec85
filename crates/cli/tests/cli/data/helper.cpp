// The helper library's templates, on the host.
#include <cstdio>
#include <warptape_helper.h>

int main() {
    std::vector<std::complex<double>> waves = {{1, 2}, {0.5, -1e10}};
    const short steps[] = {-1, 2, 3, 4};
    warptape::marker all("all");
    warptape::print("waves", warptape::host(waves), 2, 1);
    warptape::print("steps", warptape::host(steps), 2, 2);
    std::printf("%d", warptape::checksum(warptape::host(waves), 2, waves[0] + waves[1]));
    std::printf("%d", warptape::checksum(warptape::host(waves), 2, std::conj(waves[0] + waves[1])));
    std::printf("%d", warptape::checksum(warptape::host(steps), 4, 8));
    std::printf("%d", warptape::print("waves", warptape::host(waves), 3, 1));
    std::printf("%d", warptape::print("null", warptape::opencl<float>(nullptr, nullptr), 1, 1));
}
