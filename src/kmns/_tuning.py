"""Every constant of the Python side that trades speed, memory or search effort.

No guarantee rests on these; limits and tolerances that one does rest on are beside their code.
They are read as ``_tuning.NAME`` at the time of use, so a test can set one to force a path.
"""

import math

# Threads

#: Less work than this, in rough multiply-adds, is over before a second thread would wake.
WORK_FOR_THREADS = 1 << 20
#: A row's fixed costs, counted as so many more columns and centres.
OVERHEAD_COLUMNS, OVERHEAD_CENTERS = 8, 16
#: A step of seeding is about as much work as measuring its sample against so many centres.
SEEDING_WORK_CENTERS = 16
#: Fewer values are scanned for their range before a second thread would wake.
MEASURED_VALUES_FOR_THREADS = 1 << 18
#: Fewer values are copied before a pool of Python threads has paid for its start.
COPIED_VALUES_FOR_THREADS = 1 << 22
#: With so many values in the data, whole starts share threads better than their passes do.
SIDE_BY_SIDE_VALUES = range(1 << 11, 1 << 16)
#: Starts in a batch, for each thread. More even out the threads' loads, but hold more results.
STARTS_A_THREAD = 8

# Calls that cannot pause. Each ends soon enough for Ctrl-C to be answered at once.

MEASURED_VALUES_A_CALL = 1 << 24
TALLIED_ROWS_A_CALL = 1 << 23
COPIED_VALUES_A_TASK = 1 << 23

# Reading input

#: A block of so many values stays in the cache, with its temporaries.
CACHED_VALUES = 1 << 16
#: Each read of a frame costs time for every column, and may make a temporary copy of its rows.
#: So reads are few, but each is a small part of a large frame.
FEWEST_VALUES_A_READ, MOST_READS = 1 << 17, 8
#: A transposition goes by tiles of so many columns, whose cache lines all stay loaded.
TILE_COLUMNS = 32
#: Up to so many columns are copied one at a time, since NumPy is slow along so short a row.
NARROW_COLUMNS = 4
#: The search for two rows that differ nearly always ends in its first block, so that is small.
SPREAD_BLOCK_VALUES = 1 << 14

# Memory and queries

#: The bounds of a memory-mapped file take about this much at most, to leave room for its pages.
BOUND_BYTES_ON_DISK = 1 << 28
#: Distances in a block of a table that NumPy goes through: 2 MB for each thread.
TABLE_BLOCK_VALUES = 1 << 18
#: Fewer rows are labelled in less time than it takes to look for copies among the centres.
ROWS_TO_SKIP_COPIES = 2048
#: The temporaries of a row whose cost is compared or updated, counted as so many more columns.
COST_WORK_COLUMNS = 4

# Models

#: Plans that a model keeps: one for each kind of query, and for each caller that overlaps another.
KEPT_PLANS = 8
#: A query converts blocks of so many values, which are still in the last cache when it reads them.
QUERIED_BLOCK_VALUES = 1 << 20
#: Fewer narrow values are widened before a second thread would wake.
WIDENED_VALUES_FOR_THREADS = 1 << 18

# Seeding

#: Rows in the seed sample for each centre: a candidate is scored on dozens that it would win.
SAMPLED_PER_CENTER = 48
#: A sample of more than this share of the rows would cost more than the fit.
SEED_SAMPLE_SHARE = 0.25
#: The sample is no smaller than these, whatever its share, or its scores would be mostly noise.
FEWEST_SAMPLED_PER_CENTER, SMALLEST_SEED_SAMPLE = 16, 2048
#: Drawing samples takes passes of its own, which pay only for data so many times their size.
SAMPLING_PAYS_ABOVE = 2
#: The sample is drawn again once the seeds have taken all but this share of its cost.
COST_LEFT_AT_REDRAW = 0.25
#: If a draw by old costs would take more than this share of the rows, all are measured again.
OVERSAMPLED_SHARE = 0.25
#: Such a draw is made again, larger, if it has less than this share of the cost expected of it.
LEAST_THINNING_YIELD = 0.5
#: Rows are gathered to update their costs in blocks of so many values, at most 16 MB.
SEEDING_BLOCK_VALUES = 1 << 21
#: A random draw with too few distinct rows grows by this factor, so that few are wasted.
GROWTH_OF_DRAWS = 8
#: The Python objects that tell a drawn row from others, counted as so many more columns.
KEY_WORK_COLUMNS = 8

# The default start

#: Seeds that swaps will improve are scored on fewer rows, but on at least so many.
SMALLEST_QUICK_SAMPLE = 512
#: Rows searched for each centre: enough to show a missed cluster. Small data is searched whole.
SEARCHED_PER_CENTER, SEARCHED_VALUES = 64, 1 << 13
#: Rows of up to so many columns are cheap, and twice as many are searched.
SHORT_ROW = 64
#: Long rows make a try slow, so a cluster of them has fewer,
MOST_VALUES_A_CLUSTER = 1 << 18
#: and longer rows than this are left to k-means++.
LONGEST_SWAPPED = 1 << 14
#: A sample is a copy, of 128 MB at most. It is the same for a file, so that results are too.
MOST_SAMPLED_VALUES = 1 << 24
#: Lloyd's steps on the sample, so that swaps are not credited with what those would gain.
ITERATIONS_BEFORE_SWAPS, ITERATIONS_BETWEEN_SEARCHES = 6, 2
#: A search ends after a failure for each centre, and so many more. A try settles so many clusters.
LEAST_PATIENCE, SWAP_NEIGHBORS = 8, 8
#: Work for each centre, in values of rows: a few tries, and a share of one pass over the data.
SWAP_WORK_PER_CENTER, SWAP_WORK_SHARE = 5000, 0.0004
#: But at least this, without a tree, since large clusters make dear tries.
VISITS_A_SEARCHED_ROW = 4
#: More mends than this share of k leave rows far from their best clusters.
MENDED_SHARE, MOST_SEARCHES = 0.015, 5
#: Each sample is so many times the last, and the first is worth drawing if it is this many.
SAMPLE_GROWTH, LEAST_SAMPLE_GROWTH = 4, 2
#: More rows for each centre place it no better than the first steps on all of them do.
MOST_CARRIED_PER_CENTER = 1 << 14
#: Later steps on a sample would fit its noise.
ITERATIONS_A_SAMPLE = 12

# The tree start

#: Greedy k-means++ scores a sample for each seed. Beyond so many values in all, a tree is quicker.
FEWEST_TREE_CENTERS, TREE_WORK = 256, 1 << 24
#: A row costs more in its branch, where seeds have trials, so branches outnumber their leaves.
BRANCHES_SQUARED_PER_CENTER = 3
#: With fewer long rows for each centre, any swap seems to mend, and a search outlasts the fit.
ROWS_TO_MEND = 16
#: Rows sampled for each leaf, and for each branch. With more, steps on all rows would be quicker.
TREE_ROWS_PER_CENTER, COARSE_ROWS_PER_CENTER = 32, 128
#: Lloyd's iterations for the branches; Hartigan-Wong's for the leaves, where Lloyd would stall.
COARSE_ITERATIONS, LEAF_ITERATIONS = 8, 2

# The default call's tail

#: Fewer rows converge in a few plain steps.
ROWS_FOR_A_QUICK_TAIL = 10_000
#: Smaller clusters gain little from Lloyd once it has taken so many steps, and much from transfers.
ROWS_PER_CENTER_FOR_MOMENTUM, STEPS_BEFORE_TRANSFERS = 64, 2
#: Momentum keeps two more copies of the centres: 16 MB at most.
MOST_MOMENTUM_VALUES = 1 << 20

# Refinement

#: As for the default start, but with a larger sample, more work and wider neighbourhoods.
REFINED_PER_CENTER, REFINED_VALUES = 256, 1 << 18
LEAST_REFINE_WORK, REFINE_WORK_SHARE, REFINE_NEIGHBORS = 1 << 23, 0.1, 16
LEAST_REFINE_PATIENCE, REFINE_PATIENCE_PER_CENTER = 100, 4

# Repair of empty clusters

#: Costly rows listed for each idle centre. They lie near one another, so most go unused.
SHORTLIST_PER_CENTER = 8
#: A list of so many values is still quick to go through for each centre.
SHORTLIST_VALUES = 1 << 15
#: Values in a block that is merged into the list. Only the first few have much to sort.
SHORTLIST_BLOCK_VALUES = 1 << 17

# The Manhattan metric

#: Margins are updated in blocks of so many values, at most 16 MB, with a row's temporaries
#: counted as so many more columns.
MARGIN_BLOCK_VALUES, MARGIN_WORK_COLUMNS = 1 << 21, 8
#: If more of a block's rows are in doubt, gathering them costs more than measuring all.
MOST_GATHERED_SHARE = 0.5
#: A smaller cluster is sorted as quickly as a band is updated, and has no memory to spare for one.
FEWEST_ROWS_FOR_BAND = 1024
#: A band's half-width, in square roots of the cluster's size, which is how far a median wanders.
BAND_ROOTS = 2
#: A band that has grown to so many half-widths is cut afresh, since every update sorts it.
WIDEST_BAND = 3
#: If more than this share of a cluster moves, sorting afresh is as quick as following.
MOST_FOLLOWED_SHARE = 0.125
#: A cluster's columns are sorted in blocks of so many values: 2 MB for each thread.
SORTED_BLOCK_VALUES = 1 << 18

# Splits, merges and matching

#: A split's two centres start this share of the way to a distant member, and to its opposite, so
#: that they divide their own cluster and take few rows from others.
SPLIT_STEP = 0.125
#: Ward's cost is tried between each centre and so many of the nearest.
MERGE_NEIGHBORS = 6
#: Two centres are plainly the same one if every other is so many times as far from them.
CLEAR_MATCH_RATIO = 3
#: Costs kept while matching the rest: 128 MB, which is all of them up to 4,096 centres.
CACHED_MATCHING_COSTS = 1 << 24

# Dask

#: Answers merged by one task. More make a smaller graph; fewer are held by a worker at once.
ANSWERS_A_MERGE = 8
#: Rounds of k-means||, and draws in each for every centre: what its authors found to be enough.
CANDIDATE_ROUNDS, CANDIDATES_PER_CENTER = 5, 2
#: A pass takes about as long with so many candidates as with a few.
FEWEST_CANDIDATES = 16
#: Values that a pass brings to the client: 64 MB at most. With fewer, a fit takes more passes.
GATHERED_VALUES = 1 << 23
#: A chunk's sample has so many draws for each rough centre, so that every such cluster gets some.
DRAWS_PER_ROUGH_CENTER = 16
#: Momentum waits so many passes, in which most fits end. After t passes it is t / (t + the lag).
PASSES_BEFORE_MOMENTUM, MOMENTUM_LAG = 3, 3

# Silhouettes and plots

#: The silhouette takes every pair's distance, so larger data is sampled. `sweep` states the figure.
SILHOUETTE_ROWS = 5000
#: Distances in a block, 2 MB. So many columns count as one more, to keep long rows' blocks small.
SILHOUETTE_BLOCK_VALUES, SILHOUETTE_COLUMNS_A_DISTANCE = 1 << 18, 8
#: More rows than this add ink and time, but no detail. `plot.clusters` states the figure.
DRAWN_ROWS = 50_000
#: A sample keeps about so many rows of each cluster, so that none vanishes.
ROWS_OF_A_SMALL_CLUSTER = 20
#: More rows than this, in vector form, make a PDF or SVG large and slow.
VECTOR_ROWS = 5_000

# Choosing k: the search

#: The search first goes no higher, since every k on the way costs a fit. `xmeans` states it.
LARGEST_FIRST_CAP = 256
#: Scores are noisy, so a best k above this share of the cap may have been held down by it.
NEAR_CAP = 0.85
#: A cap in the way grows by this factor, so that the earlier searches cost less than the last.
GROWTH_OF_CAP = 2
#: Many proposals show that the cap is in the way only if valleys confirm more than this share.
STANDING_SHARE = 0.5
#: The fields of `search.Effort`. The BIC's answer is final, so its search is thorough.
BIC_DESCENT, BIC_LEADERS, BIC_ROUNDS = 0.0, 3, math.inf
#: With valleys, a few proposals too many do no harm, since they will be joined.
VALLEY_DESCENT, VALLEY_LEADERS, VALLEY_ROUNDS = 0.75, 1, 3
#: A step up splits one cluster in so many; a step down, which is what finds k, is finer.
CLUSTERS_PER_SPLIT, CLUSTERS_PER_MERGE = 2, 5
#: To test the best fit, so many of its clusters are split.
TRIAL_SPLITS = 2
#: Lloyd's iterations for a trial. The nearer it is to deciding k, the better it must settle.
SEARCH_ITERATIONS_AFTER_ISOLATION = 2
SEARCH_ITERATIONS_AFTER_SPLIT = 4
SEARCH_ITERATIONS_AFTER_MERGE = 8
SEARCH_ITERATIONS_NEAR_BEST = 24
#: If separate variances propose so many times the clusters of a shared one, they may be giving
#: each a core and a halo, and the shared one's are tested too.
HALO_RATIO = 1.25
#: Beside another, a cluster with under this share of its rows hardly counts in a sum of squares.
SMALL_SHARE = 0.1
#: Such a cluster may be several if its variance exceeds the large one's by so many columns' worth,
#: as that of two clusters four deviations apart does.
LUMP_EXCESS = 4
#: Rows in which hidden clusters are sought: enough for many tiny ones, but fewer if they are long.
PROBE_ROWS, PROBE_VALUES, FEWEST_PROBE_ROWS = 512, 1 << 21, 32

# Choosing k: the BIC

#: Clusters must have so many rows on average. Single rows show neither a variance nor a peak.
LEAST_MEAN_SIZE = 2
#: Fewer rows can lie close together by chance, so their own variance is not believed.
ROWS_FOR_A_VARIANCE = 5
#: Reassigning a row changes its deviance by about this much, either way.
NOISE_PER_ROW = 2.6

# Choosing k: the data's resolution and its independent observations

#: Rows sampled for the columns' steps and rank. The rank costs the cube of this at most.
RESOLUTION_ROWS = 1024
#: Directions weaker than this share of the strongest are float32's rounding, not the data's.
NEGLIGIBLE_DIRECTION = 1e-4
#: Values within so many units in the last place are one level, computed in two ways.
ROUNDING_ULPS = 16
#: Gaps within this ratio are the same step, since decimal steps are not exact in binary.
STEP_TOLERANCE = 1.01
#: A column of two values is taken as rounded if they lie within so many deviations of another.
BINARY_DEVIATIONS = 4
#: A row that makes up this share of all the rows, with so many copies, is a cluster in itself.
POINT_MASS_SHARE, POINT_MASS_COPIES = 0.04, 5
#: Rows above this quantile of weight are all kept; lighter ones, in proportion to their weight.
FULL_WEIGHT_QUANTILE = 0.8
#: A cluster of light rows keeps at least so many, so that it can still be seen.
FEWEST_OBSERVATIONS_KEPT = 16
#: A histogram is expanded into as many draws as there are rows, or so many.
HISTOGRAM_DRAWS = 1 << 16
#: In a histogram, most rows have another within so many steps.
ADJACENT_STEPS = 2

# Choosing k: a dip between two groups

#: A valley's density is below this share of either peak's.
SHALLOWEST_VALLEY = 0.75
#: Each group's peak is sought between these pairs of its quantiles. The first gives the height
#: that a valley's floor is compared with.
PEAK_QUANTILES = (0.25, 0.75), (0.0, 1.0), (0.08, 0.92), (0.0, 0.6), (0.4, 1.0)
#: Valleys are sought between the ends of so many equal steps from one median to the other.
VALLEY_STEPS = 8
#: Deviance charged for each factor of e in the number of places where such a valley could lie.
PRICE_OF_CHOICE = 1.5
#: The quick test's windows, as a share of the way between the means.
QUICK_WIDTH = 0.25
#: It leaves to the full test any coarser resolution or shallower valley, and any greater ratio of
#: sizes unless the valley is empty.
QUICK_RESOLUTION, QUICK_FLOOR, QUICK_IMBALANCE = 0.02, 0.6, 8
#: Positions are uncertain by this share of the typical correction for leaving a row out.
CORRECTION_UNCERTAINTY = 0.5
#: Fisher's direction needs so many rows in each group, and in this share of the two together.
FISHER_ROWS, FISHER_GROUP_SHARE = 5, 0.25
#: Its time grows as the columns squared, and its scatter matrix needs so many rows for each.
FISHER_COLUMNS, FISHER_ROWS_A_COLUMN = 512, 2
#: The ridge on that matrix, lest a column that hardly varies decide the direction.
LEAST_RIDGE = 1e-6
#: Leaving a row out keeps this share of the scatter at least, lest an outlier fly off the line.
LEAST_SCATTER_LEFT = 0.1

# Choosing k: which dips are valleys

#: The significance that a dip needs. Chance seldom reaches the first in a uniform cloud, nor the
#: second in a tapering cloud or among a few rows. The last serves where the other dips show that
#: the BIC's clusters are real.
CLEAR_DIP, LIKELY_DIP, FAINT_DIP = 3.1, 2.4, 1.5
#: For a given gap, significance grows as the root of the groups' sizes (their geometric mean). Tiny
#: groups need only so much for each, since the BIC seldom cuts so few rows of one cloud.
DIP_PER_ROOT_OF_ROWS = 0.8
#: A group of fewer rows can seldom show a clear dip, however far it lies from the next.
FEW_ROWS = 15
#: Fewer rows have no spread to speak of. They would fail the test with any group, and so meet
#: only the nearest.
FEWEST_TESTED_ROWS = 3
#: It takes so many groups for their dips to say anything of one another.
SEVERAL_GROUPS = 3
#: Each group is tested against so many of the nearest, which in a plane are all that it touches.
VALLEY_NEIGHBORS = 6
#: Groups touch if the valley between them has this share of the lower peak's density.
TOUCHING_FLOOR = 0.04
#: Clusters evidently overlap if this share touch across clear dips, and few have faint ones.
SHARE_TOUCHING, SHARE_FAINT = 0.5, 0.3
#: So few rows can show no peak. They stay apart only if they are so many radii from a group, and
#: would drag its mean by so many.
OUTLIER_ROWS, OUTLIER_RADII, OUTLIER_DRAG = 4, 30, 2

# Choosing k: cells of a single cloud

#: Cells are not a cloud's cones if they explain more of the variance, or span fewer dimensions.
CLOUD_MOST_EXPLAINED, CLOUD_FEWEST_DIMENSIONS = 0.7, 3.5
#: True clusters have at least so many times the cloud's ratio of between to within variance.
ADVANTAGE_OVER_CLOUD = 1.15
#: The comparison is made on a sample: small enough to be quick, with some rows for each group.
CLOUD_SAMPLE_VALUES, CLOUD_ROWS_PER_GROUP = 1 << 18, 32
#: A sum of so many rows with random signs is nearly Gaussian, and has their covariance.
CLOUD_MIXED_ROWS = 8
#: Lloyd's iterations on the sample and on the cloud. Later ones hardly change the ratio.
CLOUD_ITERATIONS = 30

# Natural breaks

#: The first round has so many cells, and at least so many for each cluster. With fewer, a round's
#: time is all Python's, or its bounds rule nothing out.
FEWEST_CELLS, CELLS_PER_CLUSTER = 512, 16
#: Each round has so many times the cells that the last one left.
CELL_GROWTH = 4
#: A round costs about as much as solving outright for so many times its cells.
ROUND_COST_IN_CELLS = 4
#: Guesses at the penalty, before the slower search that is sure to end takes over.
PENALTY_GUESSES = 8

# Sparse rows

#: Rows whose targets are found at once. More would be stale by their turns; fewer starve threads.
SPARSE_BLOCK_ROWS, FEWEST_SPARSE_BLOCKS = 256, 64
#: A block of a table of distances, which is converted while it is in cache.
SPARSE_TABLE_VALUES = 1 << 20
#: The default start grows this share more clusters than it keeps. On short documents that lowers
#: the inertia by 0.6%, and it saves about the passes that it costs.
SPARE_SEEDS = 0.5
#: Its seeds are scored on so many rows each, and at least so many in all.
SAMPLED_PER_SPARSE_SEED, SMALLEST_SPARSE_SAMPLE = 64, 1 << 14
#: Each so many rows a seed earn another candidate. Among tiny clusters, growing them decides more.
ROWS_A_SPARSE_TRIAL = 8
#: After a pass, this share of its rows is doubtful, if that is so many for each row that moved.
DOUBTFUL_SHARE, DOUBTFUL_PER_MOVE = 0.2, 2
#: They get so many passes, nested so deep. On text, more save no full passes.
DOUBTFUL_PASSES, DOUBTFUL_DEPTH = 4, 2
#: By default `refine` ends after so many failed swaps in a row, or so many in all.
SPARSE_PATIENCE, MOST_SPARSE_SWAPS = 8, 32
#: A swap dissolves the least useful of one cluster in so many, and is judged after so many passes.
SPARSE_RIVAL_SHARE, ITERATIONS_A_SPARSE_SWAP = 3, 2
#: Enough to find a picture's two axes to well within a pixel, unless others are as good.
KRYLOV_VECTORS = 40
