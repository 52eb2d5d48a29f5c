sources = files(
  'base/arenas.f90',
  'base/datasets.f90',
  'base/helpers.f90',
  'base/loops.f90',
  'base/pacing.f90',
  'base/posix.f90',
  'base/status.f90',
  'base/tuning.f90',
  'kernels/direct_distances.f90',
  'kernels/distances.f90',
  'kernels/flags.f90',
  'screen/decisions.f90',
  'screen/error_bounds.f90',
  'screen/grouping.f90',
  'screen/integer_screens.f90',
  'screen/quantization.f90',
  'screen/quantized_rows.f90',
  'screen/screened_rows.f90',
  'screen/screens.f90',
  'bounds/batches.f90',
  'bounds/bound_checks.f90',
  'bounds/candidates.f90',
  'bounds/drifts.f90',
  'bounds/finders.f90',
  'bounds/group_screening.f90',
  'bounds/integer_screening.f90',
  'bounds/lower_bounds.f90',
  'bounds/searches.f90',
  'partition/cycles.f90',
  'partition/partitions.f90',
  'partition/spherical_transfers.f90',
  'partition/summing.f90',
  'partition/sums.f90',
  'partition/transfers.f90',
  'lloyd/assignment.f90',
  'lloyd/batch_transfers.f90',
  'lloyd/lloyd.f90',
  'lloyd/lloyd_checks.f90',
  'lloyd/lloyd_states.f90',
  'lloyd/momentum.f90',
  'hartigan_wong/blocks.f90',
  'hartigan_wong/first_choices.f90',
  'hartigan_wong/handover.f90',
  'hartigan_wong/hartigan_wong.f90',
  'hartigan_wong/optimal_lookahead.f90',
  'hartigan_wong/quick_lookahead.f90',
  'hartigan_wong/targets.f90',
  'hartigan_wong/transfer_checks.f90',
  'hartigan_wong/transfer_states.f90',
  'seeding/sampling.f90',
  'seeding/seed_samples.f90',
  'seeding/seeding.f90',
  'seeding/seeding_checks.f90',
  'scoring/costs.f90',
  'scoring/expansions.f90',
  'scoring/queries.f90',
  'scoring/query_plans.f90',
  'scoring/ranges.f90',
  'scoring/tables.f90',
  'scoring/widening.f90',
  'breaks/penalized_breaks.f90',
  'breaks/sorted_values.f90',
  'breaks/stretches.f90',
  'swaps/neighborhoods.f90',
  'swaps/splits.f90',
  'swaps/swap_choices.f90',
  'swaps/swap_search.f90',
  'swaps/swap_states.f90',
  'sparse/sparse_datasets.f90',
  'sparse/sparse_distances.f90',
  'sparse/sparse_moves.f90',
  'sparse/sparse_partitions.f90',
  'sparse/sparse_passes.f90',
  'sparse/sparse_queries.f90',
  'sparse/sparse_seeding.f90',
  'sparse/term_tables.f90',
  'binding/workspaces.f90',
)

# All that f2py sees. docs/architecture.md gives their conventions.
entries = files(
  'binding/breaks_entries.f90',
  'binding/query_entries.f90',
  'binding/run_entries.f90',
  'binding/runtime_entries.f90',
  'binding/seeding_entries.f90',
  'binding/sparse_entries.f90',
  'binding/swap_entries.f90',
)

# Each level: its flags, and the points in a tile.
levels = {'baseline': [[], 2]}
cpu_args = []
if cc.links('int main(void) { return __builtin_cpu_supports("x86-64-v4"); }', name: 'x86-64 levels')
  levels += {
    'avx2': [['-march=x86-64-v3'], 4],
    'avx512': [['-march=x86-64-v4', '-mavx512vnni', '-mprefer-vector-width=512'], 8],
  }
  cpu_args += '-DBUILT_FOR_LEVELS'
endif
py.extension_module('_cpu', 'binding/cpu_level.c', c_args: cpu_args, subdir: 'kmns', install: true)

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
foreach name : [
  'base/take',
  'kernels/dots',
  'kernels/parts',
  'kernels/products',
  'kernels/squares',
  'kernels/tile',
  'scoring/expand',
  'scoring/panels',
  'sparse/accumulate',
]
  fs.read(name + '.inc')
  common_args += '-D@0@_version=@1@'.format(fs.name(name), fs.hash(name + '.inc', 'md5'))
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
      'base/kinds.F90',
      'kernels/integer_tiles.f90',
      'kernels/products.f90',
      'kernels/ranking.f90',
      'kernels/tiles.f90',
      fortran_args: args + [
        '-ffp-contract=fast',
        '-fassociative-math',
        '-fno-signed-zeros',
        '-DDATA_KIND=real' + precision,
        '-DCHECKED=.@0@.'.format(get_option('checked')),
        '-DTILE_POINTS=@0@'.format(settings[1]),
      ],
      dependencies: openmp,
      override_options: ['b_lto=false'],
    )
    binding = custom_target(
      input: ['binding/float@0@.f2cmap'.format(precision), entries],
      output: [name + 'module.c', name + '-f2pywrappers2.f90'],
      command: f2py + ['-m', name, '--build-dir', '@OUTDIR@', '--f2cmap', '@INPUT@'],
    )
    py.extension_module(
      name,
      sources,
      entries,
      binding,
      fortran_args: args + ['-ffp-contract=off'],
      include_directories: 'kernels',
      link_args: link_args,
      link_with: screen_kernel,
      link_language: 'fortran',
      dependencies: [fortranobject_dep, openmp, dependency('threads')],
      subdir: 'kmns',
      install: true,
    )
  endforeach
endforeach
