// What is different for a module that the offloop command runs.
'use strict';

/** @param {import('./modules').Task} task */
const isCallable = ({ handler }) => !/^class\b/.test(Function.prototype.toString.call(handler));

/** @param {import('./modules').Task[]} exported */
function servedTasks(exported) {
  const tasks = exported.filter(isCallable);
  if (tasks.length === 0) throw new Error('it exports no function; export each task by its name');
  return tasks;
}

module.exports = { servedTasks };
