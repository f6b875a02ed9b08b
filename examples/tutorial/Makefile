CC = clang-22
CFLAGS = -O3 -march=native -MMD -MP

classify: main.o layer.o
	$(CC) -o $@ $^

clean:
	rm -f classify *.o *.d

-include *.d
