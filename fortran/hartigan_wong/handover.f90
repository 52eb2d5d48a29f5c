!> Takes a run over from Lloyd, once that has converged.
!>
!> If clusters lie apart, no transfer can gain, and Lloyd's margins prove it without the pass in
!> which Hartigan-Wong would find every row's second choice. A doubt only means that it is made.
module handover
    use batches, only: batch, search_request
    use blocks, only: margin_of
    use datasets, only: dataset
    use finders, only: center_finder, open_batch
    use flags, only: flag, list_flagged
    use kinds, only: checked, dp, int32, int64, sp
    use lloyd_states, only: lloyd_state
    use loops, only: loop, loop_chunk, resume_loop
    use pacing, only: timer
    use partitions, only: partition
    use searches, only: search
    use status, only: converged, paused, run_progress
    use transfer_checks, only: check_handover
    use transfer_states, only: between_iterations, start_transfers, transfer_state
    use tuning, only: chosen, largest_chunk, path_handover
    implicit none (type, external)
    private
    public :: take_over

    type, extends(loop) :: doubt_search
        type(lloyd_state) :: lloyd
        type(partition) :: clusters
        type(center_finder), pointer :: finder => null()
        type(dataset) :: data
        real(dp) :: lightest  !< Cluster's mass
    contains
        procedure :: body => cancel_if_in_doubt
    end type doubt_search

contains

    !> Goes on from the cursor. If it starts the transfers, they overwrite Lloyd's state.
    integer function take_over(self, lloyd, clusters, finder, data, progress, cursor, clock, &
            started) result(ifault)
        type(transfer_state), intent(inout) :: self
        type(lloyd_state), intent(in) :: lloyd
        type(partition), intent(in) :: clusters
        type(center_finder), intent(inout), target :: finder
        type(dataset), intent(in) :: data
        type(run_progress), intent(inout) :: progress
        integer(int64), intent(inout) :: cursor
        type(timer), intent(in) :: clock
        logical, intent(out) :: started

        type(doubt_search) :: work
        logical :: complete

        work = doubt_search(lloyd=lloyd, clusters=clusters, finder=finder, data=data, &
            lightest=minval(clusters%masses))
        complete = resume_loop(work, cursor, data%rows, lloyd%moves%chunk, finder%threads, clock)
        started = work%cancelled .or. .not. chosen(path_handover, .true.)
        ifault = paused
        if (started) then
            call start_transfers(self, data, between_iterations, exclusions=1)
            ! Any second choices will do, since the first pass tries every cluster.
            call choose_any(clusters%labels, self%second)
        else if (complete) then  ! As after an idle optimal-transfer pass
            progress = run_progress(iteration=progress%iteration + 1, moved=0)
            ifault = converged
        end if
    contains
        subroutine choose_any(labels, second)
            integer, intent(in) :: labels(data%rows)
            integer, intent(out) :: second(data%rows)

            second = merge(2, 1, labels == 1)
        end subroutine choose_any
    end function take_over

    subroutine cancel_if_in_doubt(self, chunk)
        class(doubt_search), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        real(dp) :: heaviest

        heaviest = 1
        if (self%data%weighted) heaviest = maxval(self%data%weights(chunk%first:chunk%last))
        if (has_doubtful_row(self%finder, open_batch(self%finder, chunk%thread, search_request()), &
            self%data, chunk%first, chunk%last, self%clusters%labels, self%lloyd%losses, &
            self%lloyd%margins, &
            real(min(2 * heaviest / self%lightest, 1.0_dp), sp))) self%cancelled = .true.
        if (checked) call check_handover(self%clusters, self%data, chunk%first, chunk%last, &
            self%cancelled)
    end subroutine cancel_if_in_doubt

    logical function has_doubtful_row(finder, found, data, first, last, labels, losses, margins, &
            shares)
        type(center_finder), intent(inout) :: finder
        type(batch), intent(inout) :: found
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: first, last
        integer, intent(in) :: labels(data%rows)
        real(sp), intent(in) :: losses(finder%centers), margins(data%rows), shares

        integer(int32) :: flagged(largest_chunk)
        integer :: positions(largest_chunk), count, done

        ! Lloyd keeps no distances, so a margin must do for a row as far from its centre as can be.
        associate (furthest => finder%screen%furthest)
            flagged(:last - first + 1) = flag(margin_of(furthest, &
                furthest + (margins(first:last) - losses(labels(first:last))), shares) <= 0)
        end associate
        call list_flagged(int(last - first + 1), flagged, positions, count)

        has_doubtful_row = .false.
        do done = 0, count - 1, found%capacity
            found%count = min(found%capacity, count - done)
            associate (length => found%count)
                found%row(:length) = first - 1 + positions(done + 1:done + length)
                call search(finder, found, data)
                has_doubtful_row = any(found%center(:length, 1) /= labels(found%row(:length)) &
                    .or. margin_of(found%upper(:length, 1), found%lower(:length, 2), shares) <= 0)
            end associate
            if (has_doubtful_row) return
        end do
    end function has_doubtful_row
end module handover
