!> What Lloyd's algorithm keeps from one iteration to the next. Only this folder writes it.
module lloyd_states
    use arenas, only: arena, take
    use batch_transfers, only: lay_out_batch_transfers, transfer_schedule
    use cycles, only: cycle_watch, lay_out_watch, start_watch
    use kinds, only: int64, sp
    use loops, only: chunk_size
    use momentum, only: center_momentum, lay_out_momentum
    use summing, only: lay_out_log, move_log
    implicit none (type, external)
    private
    public :: lay_out_lloyd, start_lloyd

    type, public :: lloyd_state
        logical :: is_summing     !< Or else assigning; with the cursor, it lets a paused run go on
        integer(int64) :: cursor  !< Rows done
        !> By row: how much nearer its own centre is than any other, stored with its cluster's loss.
        real(sp), pointer, contiguous :: margins(:) => null()
        !> By cluster: the most that drift can have taken from its rows' margins, over all steps.
        real(sp), pointer, contiguous :: losses(:) => null()
        real(sp), pointer, contiguous :: to_own(:) => null()  !< By row: a stored upper bound
        type(move_log) :: moves
        type(cycle_watch) :: watch
        type(center_momentum) :: momentum
        type(transfer_schedule) :: schedule
    end type lloyd_state

contains

    subroutine lay_out_lloyd(self, memory, rows, columns, clusters, with_momentum, with_transfers, &
            threads)
        type(lloyd_state), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, clusters, threads
        logical, intent(in) :: with_momentum, with_transfers

        call take(memory, self%margins, [rows])
        call take(memory, self%to_own, [rows])
        call lay_out_log(self%moves, memory, rows, chunk_size(rows, columns, clusters, threads))
        call take(memory, self%losses, [integer(int64) :: clusters])
        call lay_out_momentum(self%momentum, memory, columns, merge(clusters, 0, with_momentum))
        call lay_out_batch_transfers(self%schedule, memory, rows, clusters, with_transfers)
        call lay_out_watch(self%watch, memory, 0_int64)
    end subroutine lay_out_lloyd

    subroutine start_lloyd(self)
        type(lloyd_state), intent(inout) :: self

        self%is_summing = .false.
        self%cursor = 0
        self%losses = 0
        call start_watch(self%watch)
    end subroutine start_lloyd
end module lloyd_states
