"""A made-up glidein pool: its ads as a function of time, and a store that holds a week of it."""
