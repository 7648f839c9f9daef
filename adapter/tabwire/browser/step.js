// Runs one step of an object that is kept in the page.
(steps, { step, ...given }) => steps[step](given);
