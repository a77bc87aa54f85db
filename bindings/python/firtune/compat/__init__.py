"""Drop-in modules, one for each upfirdn2d interface. They read the same padding differently."""
