!> The parallel half of the quick-transfer stage: renews the leads that have expired.
module quick_forecasts
    use clusterings, only: clustering
    use datasets, only: dataset
    use distances, only: quick_squares_of_rows
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64, sp
    use windows, only: bank_lead, lead_over, longest_part, share_of, window
    implicit none (type, external)
    private
    public :: forecast_quick_transfers

contains

    subroutine forecast_quick_transfers(data, fit, ahead)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        type(window), intent(in) :: ahead

        integer(int64) :: first, last

        !$omp parallel do num_threads(fit%threads) schedule(static, 1) private(last)
        do first = ahead%first, ahead%last, ahead%part
            last = min(first + ahead%part - 1, ahead%last)
            call renew_leads(data, fit, ahead, first, last, fit%labels(first:last), &
                fit%second(first:last), fit%expiry(first:last), ahead%leads(first - ahead%first + 1:), &
                ahead%clock, fit%motion%travel, ahead%lightness)
        end do
    end subroutine forecast_quick_transfers

    subroutine renew_leads(data, fit, ahead, first, last, labels, second, expiry, leads, clock, &
            travel, lightness)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        type(window), intent(in) :: ahead
        integer(int64), intent(in) :: first, last
        integer, intent(in) :: labels(first:last), second(first:last)
        real(sp), intent(inout) :: expiry(first:last)
        real(sp), intent(out) :: leads(first:last)
        real(sp), intent(in) :: clock(fit%clusters), travel(fit%clusters), lightness(fit%clusters)

        integer(int64) :: expired(longest_part), row
        integer(int32) :: flagged(longest_part)
        integer :: positions(longest_part)
        integer :: own(longest_part), other(longest_part), count, entry
        real(dp) :: to_own(longest_part), to_other(longest_part)
        real(sp) :: shares(longest_part), renewed(longest_part)

        do row = first, last
            leads(row) = expiry(row) - (clock(labels(row)) + clock(second(row)))
            flagged(row - first + 1) = flag(leads(row) <= 0)
        end do
        call list_flagged(int(last - first + 1), flagged, positions, count)
        expired(:count) = first - 1 + positions(:count)

        do entry = 1, count
            own(entry) = labels(expired(entry))
            other(entry) = second(expired(entry))
            shares(entry) = share_of(ahead, data, expired(entry)) &
                * (lightness(own(entry)) + lightness(other(entry)))
        end do
        call quick_squares_of_rows(data, count, expired, fit%centers, own, other, to_own, to_other)
        associate (scale => fit%motion%scale)
            renewed(:count) = lead_over(sqrt(real(to_own(:count) * scale * scale, sp)), &
                sqrt(real(to_other(:count) * scale * scale, sp)), shares(:count))
        end associate
        do entry = 1, count
            leads(expired(entry)) = renewed(entry)
            expiry(expired(entry)) = bank_lead(renewed(entry), travel(own(entry)), travel(other(entry)))
        end do
    end subroutine renew_leads
end module quick_forecasts
