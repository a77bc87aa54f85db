"""`python -m firtune.run SCRIPT ARGUMENTS...` runs an unedited script. See docs/models/pytorch.md."""
