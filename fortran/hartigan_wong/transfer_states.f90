!> What Hartigan-Wong keeps from one row to the next. Only this folder writes it.
module transfer_states
    use arenas, only: arena, take
    use batches, only: joining_costs
    use cycles, only: cycle_watch, lay_out_watch, start_watch
    use datasets, only: dataset
    use error_bounds, only: far_away
    use finders, only: center_finder
    use flags, only: word
    use kinds, only: dp, int64, sp
    use tuning, only: first_block, longest_block
    implicit none (type, external)
    private
    public :: lay_out_transfers, start_transfers, enter_phase

    !> Where a run is, so that it can go on after a pause. The paper's two stages come first.
    integer, parameter, public :: optimal_transfer = 1, quick_transfer = 2, assigning = 3, &
        summing_rows = 4, between_iterations = 5

    !> The rows whose turns come next, as seen with the centres frozen. Module blocks explains it.
    type, public :: row_block
        integer(int64) :: first, last
        integer :: threads, chunk       !< For its lookahead; rows that one takes at a time
        integer(int64) :: durations(2)  !< Of the last lookahead in each stage, as if on one thread
        integer :: lengths(2), stage    !< Of the next block in each stage; the present stage
        integer(int64) :: wasted        !< Serial work that a shorter block would have saved
        real(sp) :: longest_drift       !< Of any centre since the freeze
        real(sp) :: used_up             !< Rows with no more margin than this must have their turns
        real(sp) :: shrinkage           !< Least ratio of a joining factor to its frozen value
        integer :: changes              !< Clusters that have drifted since the freeze, and which
        integer, pointer, contiguous :: changed(:) => null()
        real(sp), pointer, contiguous :: margins(:) => null()  !< By row of the block, at the freeze
        !> Likewise in optimal transfer: the cheapest other cluster to join, which the row's stored
        !> margin and upper bound are then about, and a bound on the root cost of joining any third.
        integer, pointer, contiguous :: targets(:) => null()
        real(sp), pointer, contiguous :: to_others(:) => null()
    end type row_block

    !> Time is counted in steps, one for each row of each pass.
    type, public :: transfer_state
        integer :: phase
        integer :: interrupted           !< The phase to resume after summing the rows afresh
        logical :: exact                 !< Whether that summing is to end AS 136's running means
        integer :: exclusions            !< How many centres the rows' lower bounds exclude
        integer(int64) :: cursor         !< Rows done in this phase
        integer(int64) :: steps          !< Before this pass, in both stages
        integer(int64) :: optimal_steps  !< Before this pass, in optimal transfer alone
        integer(int64) :: idle_since     !< Optimal step of the last transfer (for INDX)
        integer(int64) :: last_transfer  !< Step of the last quick transfer (for ICOUN)
        integer(int64) :: sweeps         !< Completed in this quick-transfer stage
        real(dp) :: heaviest             !< Row weight

        ! By row
        integer, pointer, contiguous :: second(:) => null()  !< Second choice (IC2)
        !> How far the row's two centres may drift before a swap could gain, stored with their total
        !> drifts. It holds while neither cluster's mass falls below its floor.
        real(sp), pointer, contiguous :: margins(:) => null()
        real(sp), pointer, contiguous :: to_second(:) => null()  !< A stored upper bound

        ! By cluster
        integer(int64), pointer, contiguous :: updated_at(:) => null()  !< Step (NCP)
        integer(int64), pointer, contiguous :: live_until(:) => null()  !< Optimal step (LIVE)
        real(dp), pointer, contiguous :: floors(:) => null()
        real(sp), pointer, contiguous :: floor_shares(:) => null()      !< heaviest / floor
        integer(int64), pointer, contiguous :: void_until(:) => null()  !< Step, after a fall
        real(sp), pointer, contiguous :: drift_or_void(:) => null()  !< Total, + far_away if void
        integer, pointer, contiguous :: listed(:) => null()    !< Scratch: clusters to compare,
        real(dp), pointer, contiguous :: squares(:) => null()  !< and the distances to them

        type(joining_costs) :: joining
        type(row_block) :: block
        type(cycle_watch) :: watch
    end type transfer_state

contains

    subroutine lay_out_transfers(self, memory, rows, finder)
        type(transfer_state), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        type(center_finder), intent(in) :: finder

        integer(int64) :: by_cluster(1), in_block(1)

        by_cluster = finder%centers
        in_block = min(rows, int(longest_block, int64))
        call take(memory, self%second, [rows])
        call take(memory, self%margins, [rows])
        call take(memory, self%to_second, [rows])
        call take(memory, self%updated_at, by_cluster)
        call take(memory, self%live_until, by_cluster)
        call take(memory, self%floors, by_cluster)
        call take(memory, self%floor_shares, by_cluster)
        call take(memory, self%void_until, by_cluster)
        call take(memory, self%drift_or_void, by_cluster)
        call take(memory, self%listed, by_cluster + 3)
        call take(memory, self%squares, by_cluster + 3)
        call take(memory, self%joining%shares, [integer(int64) :: finder%screen%places])
        call take(memory, self%joining%discounts, [integer(int64) :: finder%bounds%slots])
        call take(memory, self%block%margins, in_block + word)
        call take(memory, self%block%changed, by_cluster)
        call take(memory, self%block%targets, in_block)
        call take(memory, self%block%to_others, in_block)
        call lay_out_watch(self%watch, memory, rows)
    end subroutine lay_out_transfers

    !> Makes every cluster live, and gives no row a margin.
    subroutine start_transfers(self, data, phase, exclusions)
        type(transfer_state), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: phase, exclusions

        self%interrupted = between_iterations
        self%exact = data%weighted .or. data%spherical
        self%exclusions = exclusions
        self%steps = 0
        self%optimal_steps = 0
        self%idle_since = 0
        self%heaviest = 1
        if (data%weighted) self%heaviest = maxval(data%weights)
        call fill(data%rows, self%margins, 0.0_sp)
        call fill(data%rows, self%to_second, far_away)
        self%updated_at = 0
        self%live_until = data%rows + 1
        self%floors = 0
        self%void_until = 0
        self%joining%shares = 0
        self%block%lengths = first_block
        self%block%stage = optimal_transfer
        self%block%wasted = 0
        self%block%durations = 0
        call start_watch(self%watch)
        call enter_phase(self, phase)
    end subroutine start_transfers

    subroutine enter_phase(self, phase)
        type(transfer_state), intent(inout) :: self
        integer, intent(in) :: phase

        self%phase = phase
        self%cursor = 0
    end subroutine enter_phase

    pure subroutine fill(length, array, value)
        integer(int64), intent(in) :: length
        real(sp), intent(out) :: array(length)
        real(sp), intent(in) :: value

        array = value
    end subroutine fill
end module transfer_states
