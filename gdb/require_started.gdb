# GDB goes on after a failed -iex, and would then run the program without lanestep.
if $_isvoid($_lanestep_started)
  python gdb.write("lanestep: its extension of GDB could not start. `lanestep doctor` checks GDB.\n", gdb.STDERR)
  quit 125
end
