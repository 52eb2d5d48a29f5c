!> What bounds say about a row's own centre and its second choice, and for how long.
!> They let both transfer stages pass over rows that certainly stay.
module pair_bounds
    use arenas, only: arena, take
    use clusterings, only: clustering
    use drifts, only: advanced, bank_lower, bank_upper, far_away, move_anchors, slack
    use kinds, only: dp, int32, int64, sp
    implicit none (type, external)
    private
    public :: remember_pair, forget_pair, certainly_stays
    public :: lay_out_alarm, reset_alarm, wind_alarm, note_change, due_rows, postpone

    !> Rows that due_rows examines at a time.
    integer, parameter, public :: row_word = bit_size(0_int32)

    !> Quick transfer's clock. It runs as fast as the fastest centre, so that one comparison with
    !> a row's expiry, many rows to a vector, replaces looking up the drift of its two centres.
    type, public :: alarm
        real(sp) :: base  !< Time of the anchors
        real(sp) :: now   !< far_away once expiries are void
        !> Expiries assume that no cluster's weight falls below this.
        real(dp), pointer, contiguous :: floors(:) => null()
    end type alarm

contains

    !> Banks a row's squared distances to the present positions of two centres.
    subroutine remember_pair(fit, row, own, to_own, second, to_second)
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: row
        integer, intent(in) :: own, second
        real(dp), intent(in) :: to_own, to_second

        real(sp), parameter :: underflow = 2.0_sp**(-30)
        real(sp) :: near, far

        associate (travel => fit%motion%travel, stray => fit%motion%stray, &
                scale => fit%motion%scale)
            near = sqrt(real(to_own * scale * scale, sp))
            far = sqrt(real(to_second * scale * scale, sp))
            fit%own_upper(row) = bank_upper(near + underflow + stray(own), travel(own))
            fit%second_upper(row) = bank_upper(far + underflow + stray(second), travel(second))
            fit%second_lower(row) = bank_lower(max(0.0_sp, far - underflow - stray(second)), &
                travel(second)) - slack * far
        end associate
    end subroutine remember_pair

    subroutine forget_pair(fit, row)
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: row

        fit%second_lower(row) = 0
        fit%second_upper(row) = far_away
    end subroutine forget_pair

    !> Whether joining `second`, which the row's bounds are about, costs more than leaving saves.
    pure logical function certainly_stays(fit, row, weight, second)
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: weight
        integer, intent(in) :: second

        real(dp) :: near, far

        associate (own => fit%labels(row), travel => fit%motion%travel, stray => fit%motion%stray)
            near = fit%own_upper(row) + travel(own) + stray(own)
            far = max(0.0_sp, fit%second_lower(row) - travel(second) - stray(second))
            certainly_stays = near**2 * fit%weights(own) * (fit%weights(second) + weight) &
                + 1.0e-250_dp < far**2 * fit%weights(second) * (fit%weights(own) - weight)
        end associate
    end function certainly_stays

    subroutine lay_out_alarm(self, memory, clusters)
        type(alarm), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: clusters

        call take(memory, self%floors, [integer(int64) :: clusters])
    end subroutine lay_out_alarm

    !> Makes every row due.
    subroutine reset_alarm(self)
        type(alarm), intent(inout) :: self

        self%now = far_away
    end subroutine reset_alarm

    !> Starts a sweep.
    subroutine wind_alarm(self, fit)
        type(alarm), intent(inout) :: self
        type(clustering), intent(inout) :: fit

        if (self%now == far_away) then
            self%floors = 0.75_dp * fit%weights
            self%base = 0
            fit%expiry = 0
        else
            self%base = advanced(self%base, maxval(fit%motion%stray))
        end if
        self%now = self%base
        call move_anchors(fit%motion, fit%centers)
    end subroutine wind_alarm

    !> Advances the clock after a cluster has gained or lost a row.
    subroutine note_change(self, fit, cluster)
        type(alarm), intent(inout) :: self
        type(clustering), intent(in) :: fit
        integer, intent(in) :: cluster

        self%now = max(self%now, advanced(self%base, fit%motion%stray(cluster)))
        if (fit%weights(cluster) < self%floors(cluster)) call reset_alarm(self)
    end subroutine note_change

    !> Flags the rows whose expiry has come. gfortran vectorises this only if it is not unrolled.
    pure function due_rows(self, expiry) result(due)
        type(alarm), intent(in) :: self
        real(sp), intent(in) :: expiry(row_word)
        integer(int32) :: due

        integer :: row
        integer(int32), parameter :: bit(row_word) = [(shiftl(1_int32, row - 1), row=1, row_word)]

        due = 0
        !GCC$ unroll 1
        do row = 1, row_word
            due = ior(due, iand(bit(row), merge(-1, 0, expiry(row) <= self%now)))
        end do
    end function due_rows

    !> Sets a row's expiry by how far both its centres could move before it might transfer.
    !> It stays while far > r * near, where r**2 = costly / cheap, and r <= (r**2 + 1) / 2.
    subroutine postpone(self, fit, row, weight)
        type(alarm), intent(in) :: self
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: weight

        real(dp) :: near, far, costly, cheap, room

        associate (own => fit%labels(row), second => fit%second(row))
            near = fit%own_upper(row) + fit%motion%travel(own)
            far = fit%second_lower(row) - fit%motion%travel(second)
            costly = self%floors(own) * (self%floors(second) + weight) + 1.0e-250_dp
            cheap = self%floors(second) * max(0.0_dp, self%floors(own) - weight)
        end associate
        room = (2 * cheap * far - (cheap + costly) * near) / (3 * cheap + costly)
        fit%expiry(row) = bank_lower(max(0.0_sp, real(room, sp)), self%base)
    end subroutine postpone
end module pair_bounds
