# Programs that tests start, beside firtune itself.
