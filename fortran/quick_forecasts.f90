!> The parallel half of the quick-transfer stage: renews the leads that have expired.
module quick_forecasts
    use batches, only: batch, open_batch
    use clusterings, only: clustering
    use datasets, only: dataset
    use flags, only: flag, list_flagged
    use kinds, only: int32, int64, sp
    use screens, only: at_least, at_most
    use sketches, only: stage_rows
    use tiles, only: square_pairs
    use windows, only: bank_lead, lead_over, longest_part, share_of, window
    implicit none (type, external)
    private
    public :: forecast_quick_transfers

contains

    subroutine forecast_quick_transfers(data, fit, ahead)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        type(window), intent(in) :: ahead

        type(batch) :: room
        integer(int64) :: first, last

        !$omp parallel num_threads(fit%threads) private(room, last)
        call open_batch(room, fit%scratch)
        !$omp do schedule(static, 1)
        do first = ahead%first, ahead%last, ahead%part
            last = min(first + ahead%part - 1, ahead%last)
            call renew_leads(data, fit, ahead, first, last, fit%labels(first:last), &
                fit%second(first:last), fit%expiry(first:last), &
                ahead%leads(first - ahead%first + 1:), ahead%clock, fit%motion%travel, &
                ahead%lightness, room%points)
        end do
        !$omp end do nowait
        !$omp end parallel
    end subroutine forecast_quick_transfers

    subroutine renew_leads(data, fit, ahead, first, last, labels, second, expiry, leads, clock, &
            travel, lightness, points)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        type(window), intent(in) :: ahead
        integer(int64), intent(in) :: first, last
        integer, intent(in) :: labels(first:last), second(first:last)
        real(sp), intent(inout) :: expiry(first:last)
        real(sp), intent(out) :: leads(first:last)
        real(sp), intent(in) :: clock(fit%clusters), travel(fit%clusters), lightness(fit%clusters)
        real(sp), intent(out), contiguous :: points(:, :)

        integer(int64) :: expired(longest_part), row
        integer(int32) :: flagged(longest_part)
        integer :: positions(longest_part)
        integer :: own(longest_part), other(longest_part), count, entry
        integer :: own_place(longest_part), other_place(longest_part), stride
        real(sp) :: to_own(longest_part), to_other(longest_part), blur(longest_part)
        real(sp) :: shares(longest_part), renewed(longest_part)

        do row = first, last
            leads(row) = expiry(row) - (clock(labels(row)) + clock(second(row)))
            flagged(row - first + 1) = flag(leads(row) <= ahead%likely_used_up)
        end do
        call list_flagged(int(last - first + 1), flagged, positions, count)
        expired(:count) = first - 1 + positions(:count)

        do entry = 1, count
            own(entry) = labels(expired(entry))
            other(entry) = second(expired(entry))
            shares(entry) = share_of(ahead, data, expired(entry)) &
                * (lightness(own(entry)) + lightness(other(entry)))
        end do
        own_place(:count) = fit%view%place_of(own(:count))
        other_place(:count) = fit%view%place_of(other(:count))
        stride = max(1, min(size(points, 2), 4096 / data%columns))  ! Rows that fit the first cache
        do entry = 1, count, stride
            associate (length => min(stride, count - entry + 1))
                call stage_rows(fit%scratch%sketches, data, fit%view, length, expired(entry:), &
                    points, blur(entry:))
                call square_pairs(data%columns, length, points, fit%view%points, &
                    own_place(entry:), other_place(entry:), to_own(entry:), to_other(entry:))
            end associate
        end do
        renewed(:count) = lead_over(at_most(fit%view, to_own(:count), blur(:count)), &
            at_least(fit%view, to_other(:count), blur(:count)), shares(:count))
        do entry = 1, count
            leads(expired(entry)) = renewed(entry)
            expiry(expired(entry)) = bank_lead(renewed(entry), travel(own(entry)), &
                travel(other(entry)))
        end do
    end subroutine renew_leads
end module quick_forecasts
