!> A run's whole state lives in one buffer that Python owns: a record, then the arrays it points to.
module workspaces
    use arenas, only: arena
    use datasets, only: dataset
    use finders, only: center_finder, lay_out_for_fit
    use handover, only: take_over
    use hartigan_wong, only: kmns
    use kinds, only: int64
    use lloyd, only: iterate_lloyd
    use lloyd_states, only: lay_out_lloyd, lloyd_state, start_lloyd
    use pacing, only: next_pause, timer
    use partitions, only: lay_out_partition, partition
    use status, only: bad_cluster_count, run_progress
    use transfer_states, only: assigning, lay_out_transfers, start_transfers, transfer_state
    implicit none (type, external)
    private
    public :: lay_out_run, advance

    integer, parameter :: fresh = 0, in_lloyd = 1, in_transfers = 2

    type, public :: run_state
        integer :: stage = fresh
        integer(int64) :: handover_cursor = 0
        type(run_progress) :: progress
        type(partition) :: clusters
        type(center_finder) :: finder
        type(lloyd_state) :: lloyd
        type(transfer_state) :: transfers
    end type run_state

contains

    subroutine lay_out_run(run, memory, rows, columns, clusters, spare_bytes, may_copy, &
            with_momentum, with_transfers, threads)
        type(run_state), intent(out) :: run
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows, spare_bytes
        integer, intent(in) :: columns, clusters, threads
        logical, intent(in) :: may_copy, with_momentum, with_transfers

        type(arena) :: same_memory

        call lay_out_partition(run%clusters, memory, rows, columns, clusters)
        call lay_out_for_fit(run%finder, memory, rows, columns, clusters, spare_bytes, may_copy, &
            threads)
        ! Lloyd is over before the transfers begin, so their arrays may overlap.
        same_memory = memory
        call lay_out_lloyd(run%lloyd, same_memory, rows, columns, clusters, with_momentum, &
            with_transfers, threads)
        call lay_out_transfers(run%transfers, memory, rows, run%finder)
        memory%next = max(memory%next, same_memory%next)
    end subroutine lay_out_run

    !> Goes on with Lloyd or with Hartigan-Wong, which may follow it once it has converged.
    integer function advance(run, data, transfers, limit) result(ifault)
        type(run_state), intent(inout) :: run
        type(dataset), intent(in) :: data
        logical, intent(in) :: transfers
        integer(int64), intent(in) :: limit

        type(timer) :: clock
        logical :: started

        clock = next_pause()
        if (.not. transfers) then
            if (run%stage == fresh) call start_lloyd(run%lloyd)
            run%stage = in_lloyd
            ifault = iterate_lloyd(run%lloyd, run%clusters, run%finder, data, run%progress, limit, &
                clock)
            return
        end if
        ifault = bad_cluster_count
        if (run%clusters%count <= 1 .or. run%clusters%count >= data%rows) return
        if (run%stage == fresh) call start_transfers(run%transfers, data, assigning, exclusions=2)
        if (run%stage == in_lloyd) then
            ifault = take_over(run%transfers, run%lloyd, run%clusters, run%finder, data, &
                run%progress, run%handover_cursor, clock, started)
            if (.not. started) return
        end if
        run%stage = in_transfers
        ifault = kmns(run%transfers, run%clusters, run%finder, data, run%progress, limit, clock)
    end function advance
end module workspaces
