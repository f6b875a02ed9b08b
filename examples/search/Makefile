# make CXX='looptune cc clang++-22'
CXXFLAGS = -O3 -march=native
override CXXFLAGS += -std=c++20 -MMD -MP

search: main.o libcatalogue.a
	$(CXX) $(LDFLAGS) -o $@ main.o -L. -lcatalogue

libcatalogue.a: catalogue.o projection.o
	$(AR) rcs $@ $^

-include *.d
