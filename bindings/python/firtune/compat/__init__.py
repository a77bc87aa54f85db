"""Drop-in modules, one for each project's interface. They read the same padding differently."""
