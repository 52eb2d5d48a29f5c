!> A run's whole state lives in one buffer that Python owns: a record, then the arrays it points to.
module workspaces
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, arena_over, claim
    use clusterings, only: clustering, lay_out_clustering
    use hartigan_wong, only: lay_out_transfers, transfer_stages
    use kinds, only: int8, int64
    implicit none (type, external)
    private
    public :: lay_out_run, run_in

    type, public :: run_state
        type(clustering) :: fit
        type(transfer_stages) :: stages
    end type run_state

contains

    subroutine lay_out_run(run, memory, rows, columns, clusters, spare_bytes, may_copy, threads)
        type(run_state), intent(out) :: run
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows, spare_bytes
        integer, intent(in) :: columns, clusters, threads
        logical, intent(in) :: may_copy

        type(run_state), pointer :: record

        record => record_in(memory)
        call lay_out_clustering(run%fit, memory, rows, columns, clusters, spare_bytes, may_copy, &
            threads)
        call lay_out_transfers(run%stages, memory, rows, clusters)
    end subroutine lay_out_run

    function run_in(buffer) result(run)
        integer(int8), intent(in), target, contiguous :: buffer(:)
        type(run_state), pointer :: run

        type(arena) :: memory

        memory = arena_over(buffer)
        run => record_in(memory)
    end function run_in

    function record_in(memory) result(run)
        type(arena), intent(inout) :: memory
        type(run_state), pointer :: run

        call c_f_pointer(claim(memory, storage_size(run), [1_int64]), run)
    end function record_in
end module workspaces
