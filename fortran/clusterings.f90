!> The state of a run, which Lloyd and Hartigan-Wong share so that one can follow the other.
module clusterings
    use arenas, only: arena, take
    use batches, only: lay_out_scratch, most_groups, search_scratch
    use cycles, only: cycle_watch, lay_out_watch, start_watch
    use drifts, only: drift, lay_out_drift, start_drift
    use kinds, only: dp, int64, lanes, sp
    use pacing, only: chunk_size, cursor_spacing
    use rivals, only: lay_out_rivals, rival_bounds, start_rivals
    use screens, only: lay_out_screen, screen, start_screen
    use sketches, only: keep_sketches, lay_out_sketches, sketch_bytes
    use sums, only: cluster_sums, lay_out_sums
    implicit none (type, external)
    private
    public :: lay_out_clustering, start_clustering, enter_phase

    !> IFAULT, as in AS 136, and one more value for a call that should be repeated.
    integer, parameter, public :: paused = -1, converged = 0, empty_cluster = 1, &
        iteration_limit = 2, bad_cluster_count = 3

    !> Where a run is, so that it can go on after a pause.
    integer, parameter, public :: assigning = 1, summing_rows = 2, summing_moves = 3, &
        lloyd_finished = 4, between_iterations = 5, optimal_transfer = 6, quick_transfer = 7

    type, public :: clustering
        integer :: clusters, threads, chunk
        integer :: phase
        integer(int64) :: cursor     !< Rows done in this phase
        integer(int64) :: iteration  !< Iterations begun
        integer(int64) :: moved      !< Rows moved in this iteration
        integer :: held              !< Centres that rival bounds leave out; 0 before any exist
        logical :: follows_sums      !< Whether centres are the means that `totals` gives
        integer(int64), pointer, contiguous :: cursors(:) => null()  !< For claim_own_chunk

        ! By cluster
        real(dp), pointer, contiguous :: centers(:, :) => null(), weights(:) => null()
        real(dp), pointer, contiguous :: residues(:, :) => null()  !< Exact mean less centre
        integer(int64), pointer, contiguous :: members(:) => null()  !< Rows of positive weight
        !> Lloyd: most that the cluster's rows can have lost of their lead over any rival.
        real(sp), pointer, contiguous :: clock(:) => null()
        real(sp) :: fastest_clock  !< Likewise for any row

        ! By row
        integer, pointer, contiguous :: labels(:) => null(), second(:) => null()
        !> Banked bound on the distance to the row's own centre (Lloyd) or its second choice.
        real(sp), pointer, contiguous :: upper(:) => null()
        !> The row cannot move until its clusters' clocks reach this,
        real(sp), pointer, contiguous :: expiry(:) => null()
        real(sp), pointer, contiguous :: wake(:) => null()  !< nor, in Lloyd, the fastest clock this

        !> Lloyd: each chunk logs, from its own first row on, who moved and where from.
        integer, pointer, contiguous :: mover(:) => null(), moved_from(:) => null()
        integer, pointer, contiguous :: moves_in_chunk(:) => null()

        type(cluster_sums) :: totals
        type(screen) :: view
        type(drift) :: motion
        type(rival_bounds) :: rivals
        type(search_scratch) :: scratch
        type(cycle_watch) :: watch
    end type clustering

contains

    subroutine lay_out_clustering(self, memory, rows, columns, clusters, spare_bytes, may_copy, &
            threads)
        type(clustering), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, clusters, threads
        integer(int64), intent(in) :: spare_bytes  !< For each row's bounds and sketch; at least 32
        logical, intent(in) :: may_copy            !< Whether sketches may be kept

        integer(int64) :: by_cluster(1), by_column_and_cluster(2)
        integer :: most_slots, slots_beside_sketch
        logical :: sketched

        ! Sketches pay for all but short rows, unless they would crowd out bounds.
        most_slots = slots_in(spare_bytes)
        slots_beside_sketch = slots_in(spare_bytes - sketch_bytes(columns))
        sketched = may_copy .and. columns >= 10 &
            .and. slots_beside_sketch >= min(most_slots, (clusters + lanes - 1) / lanes, 64)
        if (sketched) most_slots = slots_beside_sketch

        self%clusters = clusters
        self%threads = threads
        self%chunk = chunk_size(rows, columns, clusters, threads)
        by_cluster = clusters
        by_column_and_cluster = [columns, clusters]
        call take(memory, self%centers, by_column_and_cluster)
        call take(memory, self%residues, by_column_and_cluster)
        call take(memory, self%weights, by_cluster)
        call take(memory, self%members, by_cluster)
        call take(memory, self%clock, by_cluster)
        call take(memory, self%cursors, [integer(int64) :: cursor_spacing * threads])
        call take(memory, self%labels, [rows])
        call take(memory, self%second, [rows])
        call take(memory, self%upper, [rows])
        call take(memory, self%expiry, [rows])
        call take(memory, self%wake, [rows])
        call take(memory, self%mover, [rows])
        call take(memory, self%moved_from, [rows])
        call take(memory, self%moves_in_chunk, [rows / self%chunk + 1])
        call lay_out_sums(self%totals, memory, columns, clusters)
        call lay_out_screen(self%view, memory, columns, clusters, min(most_groups, most_slots))
        call lay_out_drift(self%motion, memory, columns, clusters)
        call lay_out_rivals(self%rivals, memory, self%view, rows, most_slots)
        call lay_out_scratch(self%scratch, memory, self%view, threads)
        if (sketched) call lay_out_sketches(self%scratch%sketches, memory, rows, columns)
        call lay_out_watch(self%watch, memory, columns, clusters, self%mover, self%moved_from)
    end subroutine lay_out_clustering

    !> Bounds come in vectors of eight.
    pure integer function slots_in(bytes)
        integer(int64), intent(in) :: bytes

        slots_in = 8 * int(min(bytes / 32, int(most_groups * lanes / 8, int64)))
    end function slots_in

    subroutine start_clustering(self, centers, reach)
        type(clustering), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp), intent(in) :: reach  !< Greatest distance from the first row to another

        self%centers = centers
        self%weights = 0
        self%clock = 0
        self%fastest_clock = 0
        self%iteration = 0
        self%moved = 0
        self%held = 0
        self%follows_sums = .false.
        call start_screen(self%view, centers, reach)
        call start_drift(self%motion, centers, self%view%scale)
        call start_rivals(self%rivals, self%view, centers)
        call start_watch(self%watch)
        call enter_phase(self, assigning)
    end subroutine start_clustering

    subroutine enter_phase(self, phase)
        type(clustering), intent(inout) :: self
        integer, intent(in) :: phase

        self%phase = phase
        self%cursor = 0
        self%cursors = 0
        call keep_sketches(self%scratch%sketches, self%watch%passes)
    end subroutine enter_phase
end module clusterings
