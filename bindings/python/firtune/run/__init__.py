"""`python -m firtune.run SCRIPT ARGUMENTS...` runs an unedited script on firtune. See docs/frameworks.md."""
