!> Looks, when Lloyd has converged, for any row that a transfer might still improve.
!>
!> If clusters lie apart there is none, and Lloyd's leads prove it without the pass in which
!> Hartigan-Wong would find every row's second choice. A doubt only means that the pass is made.
module handover
    use batches, only: batch, open_batch
    use clusterings, only: clustering
    use datasets, only: dataset
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64, sp
    use pacing, only: claim_chunk, largest_chunk
    use rivals, only: rival_bounds
    use searches, only: search
    use windows, only: lead_over
    implicit none (type, external)
    private
    public :: may_any_row_gain

contains

    !> Goes on from the cursor. False is final only once that has passed the last row.
    logical function may_any_row_gain(data, fit, deadline) result(in_doubt)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        real(dp), intent(in) :: deadline

        type(batch) :: found
        integer(int64) :: first, last
        real(dp) :: lightest
        logical :: seen

        lightest = minval(fit%weights)
        in_doubt = .false.
        !$omp parallel num_threads(fit%threads) private(found, first, last, seen)
        call open_batch(found, fit%scratch)
        do while (claim_chunk(fit%cursor, data%rows, fit%chunk, deadline, first, last))
            if (has_doubtful_row(data, fit, first, last, fit%labels, fit%clock, fit%expiry, &
                lightest, found)) then
                !$omp atomic write
                in_doubt = .true.
            end if
            !$omp atomic read
            seen = in_doubt
            if (seen) exit
        end do
        !$omp end parallel
    end function may_any_row_gain

    logical function has_doubtful_row(data, fit, first, last, labels, clock, expiry, lightest, &
            found)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: first, last
        integer, intent(in) :: labels(data%rows)
        real(sp), intent(in) :: clock(fit%clusters), expiry(data%rows)
        real(dp), intent(in) :: lightest  !< Cluster's weight
        type(batch), intent(inout) :: found

        type(rival_bounds) :: no_bounds
        integer(int32) :: flagged(largest_chunk)
        integer :: positions(largest_chunk), count, done
        real(dp) :: heaviest
        real(sp) :: shares, furthest

        heaviest = 1
        if (data%weighted) heaviest = maxval(data%weights(first:last))
        shares = real(min(2 * heaviest / lightest, 1.0_dp), sp)
        ! Lloyd keeps no distances, so a lead must do for a row as far from its centre as can be.
        furthest = fit%view%furthest
        flagged(:last - first + 1) = flag(lead_over(furthest, &
            furthest + (expiry(first:last) - clock(labels(first:last))), shares) <= 0)
        call list_flagged(int(last - first + 1), flagged, positions, count)

        has_doubtful_row = .false.
        do done = 0, count - 1, found%capacity
            found%count = min(found%capacity, count - done)
            associate (length => found%count)
                found%row(:length) = first - 1 + positions(done + 1:done + length)
                call search(found, data, fit%view, no_bounds, 0, 1, joining=.false.)
                has_doubtful_row = any(found%center(:length, 1) /= labels(found%row(:length)) &
                    .or. lead_over(found%upper(:length, 1), found%lower(:length, 2), shares) <= 0)
            end associate
            if (has_doubtful_row) return
        end do
    end function has_doubtful_row
end module handover
