sources = files(
  'arenas.f90',
  'assignment.f90',
  'batches.f90',
  'centering.f90',
  'close_calls.f90',
  'clusterings.f90',
  'costs.f90',
  'cycles.f90',
  'datasets.f90',
  'distances.f90',
  'drifts.f90',
  'entry_points.f90',
  'expansions.f90',
  'flags.f90',
  'gaps.f90',
  'group_screening.f90',
  'grouping.f90',
  'handover.f90',
  'hartigan_wong.f90',
  'juries.f90',
  'lloyd.f90',
  'optimal_forecasts.f90',
  'pacing.f90',
  'queries.f90',
  'query_plans.f90',
  'quick_forecasts.f90',
  'ranges.f90',
  'rivals.f90',
  'sampling.f90',
  'screens.f90',
  'searches.f90',
  'seeding.f90',
  'shortlists.f90',
  'sketches.f90',
  'sums.f90',
  'tables.f90',
  'transfers.f90',
  'windows.f90',
  'workspaces.f90',
)

# Each level: its flags, and the points in a tile.
levels = {'baseline': [[], 2]}
cpu_args = []
if cc.links('int main(void) { return __builtin_cpu_supports("x86-64-v4"); }', name: 'x86-64 levels')
  levels += {
    'avx2': [['-march=x86-64-v3'], 4],
    'avx512': [['-march=x86-64-v4', '-mprefer-vector-width=512'], 8],
  }
  cpu_args += '-DBUILT_FOR_LEVELS'
endif
py.extension_module('_cpu', 'cpu_level.c', c_args: cpu_args, subdir: 'kmns', install: true)

common_args = fc.get_supported_arguments(
  '-frecursive',  # Locals on the stack: calls run at once on several Python threads
  '-fno-math-errno',
  '-fno-trapping-math',
  '-fno-semantic-interposition',
  '--param=max-unswitch-insns=1000',  # Takes tests of options out of the unrolled kernels
  '-Wno-compare-reals',
)
# Meson does not follow Fortran's include lines, so a change must show in the flags.
fs = import('fs')
foreach name : ['parts', 'tile']
  fs.read(name + '.inc')
  common_args += '-D@0@_version=@1@'.format(name, fs.hash(name + '.inc', 'md5'))
endforeach
if get_option('checked')
  common_args += ['-fcheck=all', '-g', '-O1']
endif
# Without this, variants loaded under RTLD_GLOBAL would all run the first one's code.
link_args = fc.get_supported_link_arguments('-Wl,-Bsymbolic')
openmp = dependency('openmp', language: 'fortran')

foreach level, settings : levels
  foreach precision : ['32', '64']
    name = '_@0@_float@1@'.format(level, precision)
    args = common_args + settings[0]

    # Only the screen may fuse and reorder sums, so it is kept out of link-time inlining.
    screen_kernel = static_library(
      name,
      'kinds.F90',
      'ranking.f90',
      'tiles.f90',
      fortran_args: args + [
        '-ffp-contract=fast',
        '-fassociative-math',
        '-fno-signed-zeros',
        '-DDATA_KIND=real' + precision,
        '-DTILE_POINTS=@0@'.format(settings[1]),
      ],
      dependencies: openmp,
      override_options: ['b_lto=false'],
    )
    binding = custom_target(
      input: ['entry_points.f90', 'float@0@.f2cmap'.format(precision)],
      output: [name + 'module.c', name + '-f2pywrappers2.f90'],
      command: f2py + ['@INPUT0@', '-m', name, '--f2cmap', '@INPUT1@', '--build-dir', '@OUTDIR@'],
    )
    py.extension_module(
      name,
      sources,
      binding,
      fortran_args: args + ['-ffp-contract=off'],
      link_args: link_args,
      link_with: screen_kernel,
      link_language: 'fortran',
      dependencies: [fortranobject_dep, openmp],
      subdir: 'kmns',
      install: true,
    )
  endforeach
endforeach
