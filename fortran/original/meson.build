# The original AS 136, compiled unchanged into kmns._original for the parity tests.

# Its labels equal R's in double precision and without optimisation: it keeps state in intent(out)
# arguments, which an optimiser may discard. Its warnings are not ours to fix.
original = static_library(
  'original',
  meson.project_source_root() / get_option('as136_source'),
  fortran_args: ['-O0', '-freal-4-real-8', '-ffp-contract=off', '-w'],
  override_options: ['b_lto=false'],
)

original_wrappers = custom_target(
  input: 'shim.f90',
  output: ['_originalmodule.c', '_original-f2pywrappers2.f90'],
  command: f2py + ['@INPUT@', '-m', '_original', '--build-dir', '@OUTDIR@'],
)

py.extension_module(
  '_original',
  ['shim.f90', original_wrappers],
  dependencies: fortranobject_dep,
  link_with: original,
  link_language: 'fortran',
  install: true,
  subdir: 'kmns',
)
