!> Lets threads prepare Hartigan-Wong's transfers, which must be made one by one, in row order.
!>
!> A pass is cut into windows of rows. The centres are frozen, and threads work out each row's
!> lead: how far centres could move, in all, before its turn might change anything. The serial
!> stage then visits only rows whose lead the transfers since the freeze have used up.
module windows
    use arenas, only: arena, take
    use clusterings, only: clustering
    use datasets, only: dataset, weight_of
    use drifts, only: bank_lower, move_anchors, slack
    use flags, only: flag, pack_flags, word
    use kinds, only: dp, int32, int64, sp
    use screens, only: far_away
    implicit none (type, external)
    private
    public :: lay_out_window, start_windows, open_window, note_change, next_due_row
    public :: share_of, lead_over, bank_lead, certainly_stays

    integer, parameter, public :: longest_window = 32768, longest_part = 1024
    !> Keeps ratios of weights within float32's range.
    real(dp), parameter, public :: greatest_lightness = 1.0e30_dp
    integer, parameter :: shortest_window = 16, first_window = 256

    type, public :: window
        integer(int64) :: first, last  !< Rows
        integer :: part                !< Rows that a thread takes at a time
        integer :: lengths(2), stage   !< Of the next window in each stage; the present stage
        integer(int64) :: wasted       !< Serial work that a fresher window would have saved
        real(dp) :: heaviest           !< Row weight
        real(sp) :: longest_stray      !< Of any centre since the freeze
        real(sp) :: used_up            !< Rows with no more lead than this are due
        real(sp) :: likely_used_up     !< Going by the last window; such leads are worth renewing
        real(sp), pointer, contiguous :: leads(:) => null()  !< By row of the window

        ! By cluster. A row's expiry is its lead over its second choice, banked with both centres'
        ! travel. It holds while neither cluster's weight falls below its floor.
        real(dp), pointer, contiguous :: floors(:) => null()
        real(sp), pointer, contiguous :: lightness(:) => null()  !< heaviest / floor
        integer(int64), pointer, contiguous :: void_until(:) => null()  !< Step, after a fall
        real(sp), pointer, contiguous :: clock(:) => null()  !< Travel, plus far_away while void
    end type window

contains

    subroutine lay_out_window(self, memory, rows, clusters)
        type(window), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: clusters

        call take(memory, self%leads, [min(rows, int(longest_window, int64)) + word])
        call take(memory, self%floors, [integer(int64) :: clusters])
        call take(memory, self%lightness, [integer(int64) :: clusters])
        call take(memory, self%void_until, [integer(int64) :: clusters])
        call take(memory, self%clock, [integer(int64) :: clusters])
    end subroutine lay_out_window

    subroutine start_windows(self, data, fit)
        type(window), intent(inout) :: self
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit

        self%lengths = first_window
        self%stage = 1
        self%wasted = 0
        self%longest_stray = 0
        self%heaviest = 1
        if (data%weighted) self%heaviest = maxval(data%weights)
        self%floors = 0
        self%void_until = 0
        fit%expiry = 0
    end subroutine start_windows

    !> Freezes the centres for the rows after the cursor. The caller then fills in their leads.
    subroutine open_window(self, data, fit, stage, steps, most_rows)
        type(window), intent(inout) :: self
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        integer, intent(in) :: stage          !< 1 or 2
        integer(int64), intent(in) :: steps   !< Taken before this pass
        integer(int64), intent(in) :: most_rows

        integer(int64) :: overhead
        integer :: length, parts

        ! Balance what stale leads waste against what a window costs to open.
        overhead = 2048 * fit%threads + 32 * fit%clusters
        associate (last_length => self%lengths(self%stage))
            if (self%wasted > 3 * overhead) last_length = max(last_length / 2, shortest_window)
            if (self%wasted < overhead) last_length = min(2 * last_length, longest_window)
        end associate
        self%stage = stage
        self%wasted = 0
        self%lengths(stage) = min(self%lengths(stage), 4 * stage * fit%chunk * fit%threads)
        length = int(min(int(self%lengths(stage), int64), most_rows))
        self%first = fit%cursor + 1
        self%last = fit%cursor + length
        parts = fit%threads * ((length - 1) / (fit%threads * longest_part) + 1)
        self%part = (length - 1) / parts + 1
        self%leads(length + 1:length + word) = far_away
        self%likely_used_up = self%longest_stray
        self%longest_stray = 0
        self%used_up = 0

        call move_anchors(fit%motion, fit%centers, fit%view)
        call set_floors(fit%clusters, fit%weights, fit%motion%travel, self%floors, &
            self%lightness, self%void_until, self%clock)
    contains
        subroutine set_floors(k, weights, travel, floors, lightness, void_until, clock)
            integer, intent(in) :: k
            real(dp), intent(in) :: weights(k)
            real(sp), intent(in) :: travel(k)
            real(dp), intent(inout) :: floors(k)
            real(sp), intent(inout) :: lightness(k), clock(k)
            integer(int64), intent(inout) :: void_until(k)

            integer :: cluster

            do cluster = 1, k
                if (weights(cluster) < floors(cluster)) then
                    ! Two passes, since the last one of a stage stops short.
                    void_until(cluster) = steps + fit%cursor + 2 * data%rows
                end if
                if (weights(cluster) < floors(cluster) &
                        .or. weights(cluster) > 1.25_dp * floors(cluster)) then
                    floors(cluster) = 0.9_dp * weights(cluster)
                    lightness(cluster) = real(min(self%heaviest / floors(cluster), &
                        greatest_lightness), sp)
                end if
                clock(cluster) = travel(cluster) + merge(far_away, 0.0_sp, &
                    steps + fit%cursor < void_until(cluster))
            end do
        end subroutine set_floors
    end subroutine open_window

    !> Allows for a cluster that has gained or lost a row since the freeze.
    subroutine note_change(self, fit, cluster)
        type(window), intent(inout) :: self
        type(clustering), intent(in) :: fit
        integer, intent(in) :: cluster

        self%longest_stray = max(self%longest_stray, fit%motion%stray(cluster))
        self%used_up = max(self%used_up, 2 * self%longest_stray)
        if (fit%weights(cluster) < self%floors(cluster)) then
            self%used_up = far_away
            self%clock(cluster) = fit%motion%travel(cluster) + far_away
        end if
    end subroutine note_change

    !> Moves on to the next row whose lead is used up, if the window has one.
    logical function next_due_row(self, fit, row) result(found)
        type(window), intent(inout) :: self
        type(clustering), intent(in) :: fit
        integer(int64), intent(inout) :: row  !< At first, the one before the window

        integer(int64) :: due, before

        found = .false.
        do before = row, self%last - 1, word
            due = iand(int(due_among(self%leads(before - self%first + 2:), self%used_up), int64), &
                maskr(int(min(self%last - before, int(word, int64))), int64))
            do while (due /= 0)
                row = before + trailz(due) + 1
                ! In quick transfer, only the row's own two centres can have used up its lead.
                found = self%stage == 1
                if (.not. found) found = .not. certainly_stays(self, fit, row, fit%second(row))
                if (found) return
                self%wasted = self%wasted + 8
                due = iand(due, due - 1)
            end do
        end do
    end function next_due_row

    pure function due_among(leads, used_up) result(due)
        real(sp), intent(in) :: leads(word), used_up
        integer(int32) :: due

        integer(int32) :: flagged(word)
        integer :: row

        !$omp simd
        do row = 1, word
            flagged(row) = flag(leads(row) <= used_up)
        end do
        due = pack_flags(word, flagged)
    end function due_among

    !> A row's weight as a share of the heaviest.
    pure function share_of(self, data, row) result(share)
        type(window), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(sp) :: share

        share = 1
        if (data%weighted) share = real(max(weight_of(data, row) / self%heaviest, &
            1 / greatest_lightness), sp)
    end function share_of

    !> A row's lead over its second choice, from bounds on its distances to both centres.
    !>
    !> It stays while near < far * sqrt((1 - p) / (1 + q)), where p and q are its shares of the
    !> two clusters' weights. With s = p + q, that root is at least 1 - (s + s**2) / 2.
    elemental function lead_over(near, far, s) result(lead)
        real(sp), intent(in) :: near, far, s
        real(sp) :: lead

        lead = far * (1 - 4 * slack - 0.5_sp * min(s, 1.0_sp) * (1 + min(s, 1.0_sp))) - near
    end function lead_over

    !> The expiry of a lead that was measured against the anchors.
    elemental function bank_lead(lead, own_travel, second_travel) result(expiry)
        real(sp), intent(in) :: lead, own_travel, second_travel
        real(sp) :: expiry

        expiry = bank_lower(max(lead, 0.0_sp), own_travel + second_travel)
    end function bank_lead

    !> Whether a row's expiry, which is about the given second choice, still holds.
    pure logical function certainly_stays(self, fit, row, second)
        type(window), intent(in) :: self
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: row
        integer, intent(in) :: second

        associate (own => fit%labels(row), stray => fit%motion%stray)
            certainly_stays = fit%expiry(row) &
                > (self%clock(own) + stray(own)) + (self%clock(second) + stray(second))
        end associate
    end function certainly_stays
end module windows
