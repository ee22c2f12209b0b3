CFLAGS = -O3

build: dg

dg: dg.c
	$(CC) -Wall -Wextra -Werror $(CFLAGS) dg.c -o dg

run: dg
	./dg

clean:
	rm -f dg

.PHONY: build run clean
