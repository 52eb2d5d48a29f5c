project(
  'kmns',
  'c',
  version: '0.1.0',
  meson_version: '>=1.3.0',
  default_options: ['buildtype=release', 'b_lto=true', 'fortran_std=f2018'],
)

if not add_languages('fortran', required: false, native: false)
  error(
    'kmns needs a Fortran compiler. Install gfortran (Debian, Ubuntu: apt-get install gfortran;',
    'Fedora: dnf install gcc-gfortran; macOS: brew install gcc) and try again.',
  )
endif
cc = meson.get_compiler('c')
fc = meson.get_compiler('fortran')
py = import('python').find_installation(pure: false)

# f2py only generates the binding; meson compiles it, with one copy of f2py's support code.
f2py = [py, '-m', 'numpy.f2py', '--quiet', '--lower']
numpy_paths = run_command(
  py,
  '-c',
  'import numpy, numpy.f2py; print(numpy.get_include()); print(numpy.f2py.get_include())',
  check: true,
).stdout().strip().splitlines()
numpy_dep = declare_dependency(
  compile_args: ['-I' + numpy_paths[0], '-I' + numpy_paths[1]],
  dependencies: py.dependency(),
)
fortranobject_dep = declare_dependency(
  link_with: static_library(
    'fortranobject',
    import('fs').copyfile(numpy_paths[1] / 'fortranobject.c'),
    dependencies: numpy_dep,
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_lto=false'],
  ),
  dependencies: numpy_dep,
)

subdir('fortran')
if get_option('as136_source') != ''
  subdir('fortran/original')
endif

install_subdir(
  'src/kmns',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: '__pycache__',
)
