!> Lets threads prepare Hartigan-Wong's transfers, which must be made one by one, in row order.
!>
!> A pass is cut into blocks of rows. The centres are frozen, and a lookahead on threads works out
!> each row's margin: how far centres could drift, in all, before its turn might change anything.
!> The serial stage then visits only rows whose margin the transfers since the freeze have used up.
module blocks
    use datasets, only: dataset, weight_of
    use drifts, only: center_drift, slack, stored_lower
    use error_bounds, only: far_away
    use finders, only: center_finder, freeze_centers
    use flags, only: flag, pack_flags, word
    use helpers, only: is_resting
    use kinds, only: dp, int32, int64, sp
    use loops, only: chunk_size, loop, run_loop
    use pacing, only: now
    use partitions, only: partition
    use transfer_states, only: optimal_transfer, transfer_state
    use tuning, only: block_cost_per_cluster, block_cost_per_thread, chosen, chunks_in_a_block, &
        floor_below, floor_renewal, longest_block, longest_lookahead, lookahead_worth_threads, &
        margin_test_cost, path_block, serial_terms, shortest_block, tolerated_waste
    implicit none (type, external)
    private
    public :: open_block, look_ahead, note_change, next_due_row
    public :: relative_weight, margin_of, stored_margin, certainly_stays

    !> Keeps ratios of weights within float32's range.
    real(dp), parameter, public :: greatest_share = 1.0e30_dp

    !> What every loop of Hartigan-Wong over rows works on.
    type, abstract, extends(loop), public :: transfer_loop
        type(transfer_state), pointer :: state => null()
        type(partition), pointer :: clusters => null()
        type(center_finder), pointer :: finder => null()
        type(dataset) :: data
    end type transfer_loop

contains

    !> Freezes the centres for the rows after the cursor. A lookahead then fills in their margins.
    subroutine open_block(self, clusters, finder, data, most_rows)
        type(transfer_state), intent(inout) :: self
        type(partition), intent(in) :: clusters
        type(center_finder), intent(inout) :: finder
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: most_rows

        integer(int64) :: overhead
        integer :: length, chunks

        associate (block => self%block, threads => self%block%threads)
            threads = finder%threads
            if (block%durations(self%phase) < lookahead_worth_threads) threads = 1
            if (threads > 1) threads = merge(1, threads, is_resting())
            ! Balance what stale margins waste against what a block costs to open.
            overhead = block_cost_per_thread * threads + block_cost_per_cluster * clusters%count
            length = block%lengths(block%stage)
            if (block%wasted > tolerated_waste * overhead) length = max(length / 2, shortest_block)
            if (block%wasted < overhead) length = min(2 * length, longest_block)
            block%lengths(block%stage) = length
            block%stage = self%phase
            block%lengths(block%stage) = min(block%lengths(block%stage), chunks_in_a_block &
                * threads * block%stage * chunk_size(data%rows, data%columns, clusters%count, &
                threads), max(shortest_block, serial_terms / data%columns))
            length = min(chosen(path_block, block%lengths(block%stage)), longest_block)
            length = int(min(int(length, int64), most_rows))

            block%first = self%cursor + 1
            block%last = self%cursor + length
            chunks = threads * ((length - 1) / (threads * longest_lookahead) + 1)
            block%chunk = (length - 1) / chunks + 1
            block%margins(length + 1:length + word) = far_away
            block%longest_drift = 0
            block%used_up = 0
            block%changes = 0
            block%wasted = 0
        end associate
        call freeze_centers(finder, clusters%centers)
        call set_floors(clusters%count, clusters%masses, finder%drift%total, self%floors, &
            self%floor_shares, self%void_until, self%drift_or_void)
    contains
        subroutine set_floors(k, masses, drift, floors, shares, void_until, drift_or_void)
            integer, intent(in) :: k
            real(dp), intent(in) :: masses(k)
            real(sp), intent(in) :: drift(k)
            real(dp), intent(inout) :: floors(k)
            real(sp), intent(inout) :: shares(k), drift_or_void(k)
            integer(int64), intent(inout) :: void_until(k)

            integer :: cluster

            do cluster = 1, k
                if (masses(cluster) < floors(cluster)) then
                    ! Two passes, since the last one of a stage stops short.
                    void_until(cluster) = self%steps + self%cursor + 2 * data%rows
                end if
                if (masses(cluster) < floors(cluster) &
                        .or. masses(cluster) > floor_renewal * floors(cluster)) then
                    floors(cluster) = floor_below * masses(cluster)
                    shares(cluster) = real(min(self%heaviest / floors(cluster), greatest_share), sp)
                end if
                drift_or_void(cluster) = drift(cluster) + merge(far_away, 0.0_sp, &
                    self%steps + self%cursor < void_until(cluster))
            end do
        end subroutine set_floors
    end subroutine open_block

    subroutine look_ahead(work)
        class(transfer_loop), intent(inout) :: work

        integer(int64) :: began

        began = now()
        associate (block => work%state%block)
            call run_loop(work, block%first, block%last, block%chunk, block%threads)
            block%durations(block%stage) = (now() - began) * block%threads
        end associate
    end subroutine look_ahead

    !> Allows for a cluster that has gained or lost a row since the freeze.
    subroutine note_change(self, clusters, drift, cluster)
        type(transfer_state), intent(inout) :: self
        type(partition), intent(in) :: clusters
        type(center_drift), intent(in) :: drift
        integer, intent(in) :: cluster

        if (all(self%block%changed(:self%block%changes) /= cluster)) then
            self%block%changes = self%block%changes + 1
            self%block%changed(self%block%changes) = cluster
        end if
        self%block%longest_drift = max(self%block%longest_drift, drift%recent(cluster))
        self%block%used_up = max(self%block%used_up, 2 * self%block%longest_drift)
        if (clusters%masses(cluster) < self%floors(cluster)) then
            self%block%used_up = far_away
            self%drift_or_void(cluster) = drift%total(cluster) + far_away
        end if
    end subroutine note_change

    !> Moves on to the next row whose margin is used up, if the block has one.
    logical function next_due_row(self, clusters, drift, row) result(found)
        type(transfer_state), intent(inout) :: self
        type(partition), intent(in) :: clusters
        type(center_drift), intent(in) :: drift
        integer(int64), intent(inout) :: row  !< At first, the one before the block

        integer(int64) :: due, before

        found = .false.
        associate (block => self%block)
            do before = row, block%last - 1, word
                due = iand(int(due_among(block%margins(before - block%first + 2:), block%used_up), &
                    int64), maskr(int(min(block%last - before, int(word, int64))), int64))
                do while (due /= 0)
                    row = before + trailz(due) + 1
                    ! In quick transfer, only the row's own two centres can have used up its margin.
                    found = block%stage == optimal_transfer
                    if (found) return
                    found = .not. certainly_stays(self, drift, row, clusters%labels(row), &
                        self%second(row))
                    if (found) return
                    block%wasted = block%wasted + margin_test_cost
                    due = iand(due, due - 1)
                end do
            end do
        end associate
    end function next_due_row

    pure integer(int32) function due_among(margins, used_up)
        real(sp), intent(in) :: margins(word), used_up

        integer(int32) :: flagged(word)
        integer :: row

        !$omp simd
        do row = 1, word
            flagged(row) = flag(margins(row) <= used_up)
        end do
        due_among = pack_flags(word, flagged)
    end function due_among

    !> A row's weight over the heaviest row's.
    pure real(sp) function relative_weight(self, data, row)
        type(transfer_state), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row

        relative_weight = 1
        if (data%weighted) then
            relative_weight = real(max(weight_of(data, row) / self%heaviest, 1 / greatest_share), &
                sp)
        end if
    end function relative_weight

    !> A row's margin over its second choice, from bounds on its distances to both centres.
    !>
    !> It stays while near < far * sqrt((1 - p) / (1 + q)), where p and q are its shares of the
    !> two clusters' masses. With s = p + q, that root is at least 1 - (s + s**2) / 2.
    elemental real(sp) function margin_of(near, far, s)
        real(sp), intent(in) :: near, far, s

        margin_of = far * (1 - 4 * slack - 0.5_sp * min(s, 1.0_sp) * (1 + min(s, 1.0_sp))) - near
    end function margin_of

    elemental real(sp) function stored_margin(margin, own_drift, second_drift)
        real(sp), intent(in) :: margin, own_drift, second_drift

        stored_margin = stored_lower(max(margin, 0.0_sp), own_drift + second_drift)
    end function stored_margin

    !> Whether a row's stored margin, which is about the given two clusters, still holds.
    pure logical function certainly_stays(self, drift, row, own, second)
        type(transfer_state), intent(in) :: self
        type(center_drift), intent(in) :: drift
        integer(int64), intent(in) :: row
        integer, intent(in) :: own, second

        certainly_stays = self%margins(row) > (self%drift_or_void(own) + drift%recent(own)) &
            + (self%drift_or_void(second) + drift%recent(second))
    end function certainly_stays
end module blocks
