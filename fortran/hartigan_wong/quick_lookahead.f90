!> The parallel half of the quick-transfer stage: renews the margins that drift has used up.
module quick_lookahead
    use blocks, only: margin_of, relative_weight, stored_margin, transfer_loop
    use datasets, only: dataset
    use error_bounds, only: at_least, at_most
    use finders, only: center_finder
    use flags, only: flag, list_flagged
    use kinds, only: int32, int64, sp
    use loops, only: loop_chunk
    use quantized_rows, only: fetch_rows, load_rows
    use tiles, only: square_pairs
    use transfer_states, only: transfer_state
    use tuning, only: longest_lookahead, values_in_first_cache
    implicit none (type, external)
    private

    type, extends(transfer_loop), public :: quick_lookahead_loop
    contains
        procedure :: body => look_at_margins
    end type quick_lookahead_loop

contains

    subroutine look_at_margins(self, chunk)
        class(quick_lookahead_loop), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        associate (state => self%state)
            call renew_margins(state, self%finder, self%data, chunk%first, chunk%last, &
                self%clusters%labels(chunk%first:chunk%last), &
                state%second(chunk%first:chunk%last), state%margins(chunk%first:chunk%last), &
                state%block%margins(chunk%first - state%block%first + 1:), state%drift_or_void, &
                self%finder%drift%total, state%floor_shares, &
                self%finder%batches(chunk%thread)%points)
        end associate
    end subroutine look_at_margins

    subroutine renew_margins(state, finder, data, first, last, labels, second, stored, margins, &
            drift_or_void, drift, floor_shares, points)
        type(transfer_state), intent(in) :: state
        type(center_finder), intent(inout) :: finder
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: first, last
        integer, intent(in) :: labels(first:last), second(first:last)
        real(sp), intent(inout) :: stored(first:last)
        real(sp), intent(out) :: margins(first:last)
        real(sp), intent(in), dimension(finder%centers) :: drift_or_void, drift, floor_shares
        real(sp), intent(out), contiguous :: points(:, :)

        integer(int64) :: doubtful(longest_lookahead), row
        integer(int32) :: flagged(longest_lookahead)
        integer, dimension(longest_lookahead) :: positions, own, other, own_place, other_place
        real(sp), dimension(longest_lookahead) :: to_own, to_other, errors, shares, renewed
        integer :: count, entry, stride

        do row = first, last
            margins(row) = stored(row) - (drift_or_void(labels(row)) + drift_or_void(second(row)))
            flagged(row - first + 1) = flag(margins(row) <= 0)
        end do
        call list_flagged(int(last - first + 1), flagged, positions, count)
        doubtful(:count) = first - 1 + positions(:count)

        do entry = 1, count
            own(entry) = labels(doubtful(entry))
            other(entry) = second(doubtful(entry))
            shares(entry) = relative_weight(state, data, doubtful(entry)) &
                * (floor_shares(own(entry)) + floor_shares(other(entry)))
        end do
        associate (screen => finder%screen)
            own_place(:count) = screen%place_of(own(:count))
            other_place(:count) = screen%place_of(other(:count))
            stride = max(1, min(size(points, 2), values_in_first_cache / data%columns))
            do entry = 1, count, stride
                associate (length => min(stride, count - entry + 1))
                    call fetch_rows(finder%quantized, data, screen, &
                        doubtful(entry:entry + length - 1), points)
                    call load_rows(finder%quantized, data, screen, length, doubtful(entry:), &
                        points, errors(entry:))
                    call square_pairs(data%columns, length, points, screen%points, &
                        own_place(entry:), other_place(entry:), to_own(entry:), to_other(entry:))
                end associate
            end do
            renewed(:count) = margin_of(at_most(screen%error, to_own(:count), errors(:count)), &
                at_least(screen%error, to_other(:count), errors(:count)), shares(:count))
        end associate
        do entry = 1, count
            margins(doubtful(entry)) = renewed(entry)
            stored(doubtful(entry)) = stored_margin(renewed(entry), drift(own(entry)), &
                drift(other(entry)))
        end do
    end subroutine renew_margins
end module quick_lookahead
