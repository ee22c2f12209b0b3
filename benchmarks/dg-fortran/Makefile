FC = gfortran
FC_FLAGS = -O3

build: dg

dg: dg.f90
	$(FC) $(FC_FLAGS) dg.f90 -o dg

run: dg
	./dg

clean:
	rm -f dg model.mod

.PHONY: build run clean
