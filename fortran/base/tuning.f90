!> Every constant that trades one kind of speed for another. None can change a result from
!> given centres. They were tuned on AMD Zen 3 and Zen 5. A "term" is one column of one distance.
module tuning
    use kinds, only: dp, int64, sp
    implicit none (type, external)
    public

    ! Loops and pauses
    integer(int64), parameter :: microsecond = 1000, millisecond = 1000 * microsecond
    integer(int64), parameter :: time_between_pauses = 30 * millisecond  !< Ctrl-C allows 0.2 s
    integer(int64), parameter :: chunk_terms = 2_int64**27   !< A few milliseconds
    integer, parameter :: largest_chunk = 4096      !< Rows; their lists must fit on the stack
    integer, parameter :: chunk_multiple = 32       !< Whole panels, and whole words of flags
    integer, parameter :: chunks_per_thread = 4     !< So that threads finish close together
    integer, parameter :: row_cost_in_centers = 16  !< Fetching and converting a row
    integer, parameter :: float64_cost = 4          !< Of a term, against the float32 screen's
    integer, parameter :: values_in_a_chunk = 2**16  !< Of a pass that only reads them

    ! Helper threads
    integer(int64), parameter :: helper_spin = 200 * microsecond  !< Bridges a call's Python steps
    integer(int64), parameter :: caller_spin = 100 * microsecond  !< A few times what waking costs
    !> Time saved excuses a stall as long as this, which even an idle virtual machine has.
    integer(int64), parameter :: most_credit = 10 * millisecond
    integer(int64), parameter :: most_debt = 500 * microsecond  !< Covers starting the helpers
    !> Working alone for so many times a loss keeps losses to about a tenth of the time.
    integer(int64), parameter :: rest_per_debt = 10, longest_rest = 100 * millisecond

    ! Fetching rows
    integer, parameter :: dense_run_spacing = 2      !< The hardware follows closer rows by itself,
    integer, parameter :: most_prefetched_lines = 8  !< and the rest of a longer row
    integer, parameter :: values_in_first_cache = 4096
    integer(int64), parameter :: batch_values = 2_int64**17  !< A batch stays in the second cache

    ! Sums
    integer(int64), parameter :: values_between_pauses = 2_int64**21  !< A few milliseconds
    integer, parameter :: row_cost_in_columns = 6          !< Finding a row's sum, and its weight
    integer, parameter :: values_worth_threads = 16384     !< Fewer are added before a thread wakes
    integer, parameter :: columns_in_a_part = 64           !< Few of its cache lines are shared
    integer, parameter :: summed_at_once = 1024            !< Enough to keep many loads in flight
    integer, parameter :: center_values_in_a_chunk = 2048  !< Likewise for taking means

    ! The screen's layout
    !> With few columns, picking the nearest costs more than the distances, and is cheaper with rows
    !> in the lanes. With many, it is turning rows into panels that costs.
    integer, parameter :: longest_row_in_lanes = 50
    !> A bound on a group must save more than it costs to keep. So there is one group up to these
    !> panels and panels times columns (twice that for short rows), and a group of short rows has
    !> enough panels to make up so many columns.
    integer, parameter :: most_ungrouped_panels = 18, ungrouped_terms = 200, columns_in_a_group = 16
    integer, parameter :: most_groups = 256  !< Each has a queue of rows in every batch
    integer, parameter :: grouping_rounds = 4  !< Of 2-means; just one for more centre values than
    integer(int64), parameter :: most_values_regrouped = 2_int64**21  !< this, as it cannot pause
    !> Long rows make a distance dear enough to pay for several bounds in a group.
    integer, parameter :: columns_for_fine_slots = 512, columns_per_fine_slot = 3
    !> So do small clusters: a transfer moves their centres far, and spoils the bound of a group.
    integer, parameter :: rows_in_a_small_cluster = 32

    ! The integer screen
    integer, parameter :: integer_columns = 64  !< Repay rounding a row, and summing across a vector
    integer, parameter :: integer_query_centers = 25  !< Likewise, for a row that is screened once
    !> With VNNI. Each row then needs a few float32 distances too, which only many centres repay.
    integer, parameter :: centers_for_8_bits = 512, passes_with_8_bits = 4
    !> Ranks kept in case of a close call, which would otherwise scan every centre.
    integer, parameter :: spare_ranks = 1, deep_ranks = 4, centers_for_deep_ranks = 2048

    ! Quantised rows
    integer, parameter :: columns_worth_quantizing = 10  !< Shorter rows fit in a cache line or two
    integer, parameter :: slots_before_quantizing = 64   !< Bounds have first call on the memory
    integer, parameter :: passes_before_quantizing = 2   !< A shorter run would not repay the copy
    real(sp), parameter :: coarsest_quantization = 1.0e-3_sp  !< Beyond this, close calls abound

    ! Hartigan-Wong's blocks. Costs are in terms.
    integer, parameter :: shortest_block = 16, first_block = 256, longest_block = 32768
    integer, parameter :: longest_lookahead = 1024  !< Rows in a chunk; their lists are on the stack
    integer, parameter :: chunks_in_a_block = 4  !< Of a full search, for each thread: a short wait
    !> Sharing a shorter one saves less than fetching its results from another core costs.
    integer(int64), parameter :: lookahead_worth_threads = 16 * microsecond
    integer, parameter :: serial_terms = 2**22   !< Values in a block, whose turns cannot pause
    integer, parameter :: block_cost_per_thread = 2048, block_cost_per_cluster = 32
    integer, parameter :: tolerated_waste = 3    !< Times a block's cost, before blocks are halved
    integer, parameter :: margin_test_cost = 8, bound_test_cost = 2
    integer, parameter :: idle_turn_cost = 256, idle_turn_cost_per_column = 4
    !> Margins allow for a cluster's weight to fall to this share, and are renewed if it grows.
    real(dp), parameter :: floor_below = 0.9_dp, floor_renewal = 1.25_dp
    !> And for joining factors to shrink to this share of their frozen values, within a block.
    real(sp), parameter :: allowed_shrinkage = 0.9995_sp

    ! Queries and tables
    !> Up to so many steps a row, measuring every centre beats a screen. More, if distances are due.
    integer, parameter :: direct_steps = 128, direct_steps_if_measured = 500
    integer, parameter :: direct_steps_per_column = 12
    integer, parameter :: rows_worth_a_screen = 8  !< Converting the centres costs about that many
    !> Columns and centres from which a table's dot products repay shifting the row. Unlike the
    !> others, these move the last digits of reported distances, though never a label.
    integer, parameter :: expanded_columns = 8, expanded_centers = 8
    integer, parameter :: cached_rows = 48  !< Stay in cache while every panel passes; whole tiles

    ! The search by swaps. Unlike the rest, these choose a start, and so which optimum is found.
    !> A cluster's split is estimated from so many rows and values at most, in so many steps.
    integer, parameter :: most_split_rows = 512, most_split_values = 2**17, split_rounds = 3
    integer, parameter :: most_local_passes = 20
    integer, parameter :: tried_values = 2**20  !< Between a try's pauses; they change no result
    !> After so many passes, only rows with another cluster within this ratio of cost have turns.
    integer, parameter :: whole_passes = 2
    real(dp), parameter :: border_ratio = 2
    real(dp), parameter :: least_pass_gain = 1.0e-4_dp  !< Of the inertia; later passes gain less
    real(dp), parameter :: gains_expected = 3  !< From all later passes, as a multiple of the last's
    !> Gains over a typical cluster's inertia: one that prolongs a search, and one that mends.
    real(dp), parameter :: worthwhile_gain = 1.0e-3_dp, mending_gain = 0.3_dp
    !> Mending is over after so many tries without, and one more for every few mends so far.
    integer, parameter :: first_mending_tries = 8, mends_per_try = 4
    !> Times the visits allowed, while a swap is promising, and while swaps are mending.
    integer, parameter :: promising_overrun = 8, mending_overrun = 32
    real(dp), parameter :: penalty_per_try = 0.3_dp  !< Soon turns the search to other clusters
    real(dp), parameter :: nearby_share = 0.75_dp    !< Of later swaps, which remove a neighbour
    integer, parameter :: nearby_ranks = 4           !< Those that usually touch a cluster

    ! Momentum, which likewise changes the optimum that the default call finds
    real(dp), parameter :: greatest_momentum = 0.9_dp    !< More overshoots too often
    real(dp), parameter :: movers_for_momentum = 0.5_dp  !< A cluster; fewer make steps mere noise
    integer, parameter :: most_momentum_steps = 1000     !< Only plain steps are sure to end

    ! Transfers in batches, likewise. Strength 1 is Hartigan's rule.
    real(dp), parameter :: first_strength = 3, last_strength = 0.6_dp  !< Narrower leaves more to do
    real(dp), parameter :: cooling_rate = 1.6_dp  !< The logarithm of their ratio
    !> Steps between the two. Larger clusters, by the root of their size, take longer to settle.
    real(dp), parameter :: fewest_cooling_steps = 25, cooling_steps_per_root = 1.2_dp, &
        most_cooling_steps = 120
    !> With fewer movers a cluster, for each unit of strength, the clusters are plain to see.
    real(dp), parameter :: movers_for_slow_cooling = 2.5_dp, quick_cooling = 0.7_dp
    real(dp), parameter :: widest_transfer_margin = 0.03_dp  !< More would empty tiny clusters

    ! Sparse rows
    integer, parameter :: sparse_chunk = 16  !< Rows; a block of transfers must have several

    ! Natural breaks
    integer, parameter :: digit_bits = 11  !< Six passes of a radix sort; its counts stay in cache

    !> Tests may force each of these choices. Only this and the helpers outlast a call.
    character(len=*), parameter :: path_names(*) = [character(len=13) :: "steps", "groups", &
        "rows_in_lanes", "fine_slots", "quantize", "block", "handover", "query", "expand", "bits"]
    integer, parameter :: path_steps = 1, path_groups = 2, path_rows_in_lanes = 3, &
        path_fine_slots = 4, path_quantize = 5, path_block = 6, path_handover = 7, path_query = 8, &
        path_expand = 9, path_bits = 10
    integer :: forced(size(path_names)) = -1

    !> The forced value of a choice, if it has one, or else the usual.
    interface chosen
        module procedure chosen_number, chosen_switch
    end interface chosen
    private :: chosen_number, chosen_switch

contains

    pure integer function chosen_number(path, usual)
        integer, intent(in) :: path, usual

        chosen_number = merge(usual, forced(path), forced(path) < 0)
    end function chosen_number

    pure logical function chosen_switch(path, usual)
        integer, intent(in) :: path
        logical, intent(in) :: usual

        chosen_switch = merge(usual, forced(path) > 0, forced(path) < 0)
    end function chosen_switch
end module tuning
