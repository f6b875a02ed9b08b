app: main.o layer.o
	$(CC) $(CFLAGS) $^ -o $@
%.o: %.c
	$(CC) $(CFLAGS) -MMD -c $< -o $@
-include *.d
