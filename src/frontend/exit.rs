//! Exit codes.

use crate::protocol::ErrorCode;

pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;
pub const USAGE: u8 = 2;
pub const PERMISSION_DENIED: u8 = 4;
pub const SIGNAL: u8 = 130;

pub fn code_for(error: ErrorCode) -> u8 {
    use ErrorCode::*;
    match error {
        InvalidOption | InvalidPrompt => USAGE,
        AuthenticationFailed => 3,
        Forbidden => PERMISSION_DENIED,
        RateLimit => 5,
        NetworkError => 6,
        ServerError | Overloaded => 7,
        MaxTurns | BudgetExhausted | Timeout => 8,
        Terminated => SIGNAL,
        _ => FAILURE,
    }
}
